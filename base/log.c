#include "base/log.h"

#include "base/bytes.h"
#include "base/clock.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>

enum { MAX_MESSAGE = 900 }; /* escaped, a line still fits in one atomic write to a pipe */

static const char *const level_names[] = {"error", "warning", "info", "debug"};
static atomic_int threshold = LEVEL_INFO;

bool log_parse_level(enum log_level *out, const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT(level_names); i++)
        if (strcasecmp(name, level_names[i]) == 0) {
            *out = (enum log_level)i;
            return true;
        }
    return FAIL(err, ERROR_INVALID, "unknown log level \"%s\": use error, warning, info or debug",
                name);
}

void log_set_level(enum log_level level)
{
    threshold = level;
}

void log_write(enum log_level level, const char *format, ...)
{
    if ((int)level > threshold)
        return;
    char message[MAX_MESSAGE];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    char time[CLOCK_TEXT_SIZE];
    char line[4 * MAX_MESSAGE + 2 * CLOCK_TEXT_SIZE];
    clock_format(time, clock_unix_ms());
    size_t size = (size_t)snprintf(line, sizeof line, "%s %s ", time, level_names[level]);
    for (const unsigned char *c = (const unsigned char *)message; *c; c++) {
        if (*c < ' ' || *c == 0x7f)
            size += (size_t)snprintf(line + size, sizeof line - size, "\\x%02x", *c);
        else
            line[size++] = (char)*c;
    }
    line[size++] = '\n';
    fwrite(line, 1, size, stderr);
}
