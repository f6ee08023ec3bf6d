/* The log: one line per event on standard error, as "TIME LEVEL message name=value…" or as a JSON
 * object. Any thread may call. Control characters are escaped, so a client's text can't forge a
 * line. Never log audio, a pass-phrase, a token or a ticket. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/error.h"

enum log_level { LEVEL_ERROR, LEVEL_WARNING, LEVEL_INFO, LEVEL_DEBUG };

/* Reads "error", "warning", "info" or "debug". */
bool log_parse_level(enum log_level *out, const char *name, struct error *err);

/* The default is LEVEL_INFO. */
void log_set_level(enum log_level level);

void log_set_json(bool json);

/* It has a text, or else a number. */
struct log_field {
    const char *name, *text;
    long long number;
};

/* `fields` ends with one that has no name. */
void log_event(enum log_level level, const char *message, const struct log_field *fields);

void log_write(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_error(...) log_write(LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LEVEL_DEBUG, __VA_ARGS__)

#endif
