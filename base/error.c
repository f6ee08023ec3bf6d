#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RETRY "; retry in "

void error_set(struct error *err, enum error_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    err->code = code;
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void error_prefix(struct error *err, const char *format, ...)
{
    const struct error cause = *err;
    char context[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    error_set(err, cause.code, "%s: %s", context, cause.message);
}

void error_add_retry(struct error *err, unsigned ms)
{
    const size_t used = strlen(err->message);
    snprintf(err->message + used, sizeof err->message - used, RETRY "%u ms", ms);
}

unsigned error_retry_ms(const struct error *err)
{
    const char *hint = err && err->code == ERROR_EXHAUSTED ? strstr(err->message, RETRY) : NULL;
    return hint ? (unsigned)strtoul(hint + strlen(RETRY), NULL, 10) : 0;
}
