#include "base/log.h"

#include "base/bytes.h"
#include "base/clock.h"

#include <jansson.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MESSAGE = 900 }; /* escaped, a line still fits in one atomic write to a pipe */

static const char *const level_names[] = {"error", "warning", "info", "debug"};
static atomic_int threshold = LEVEL_INFO;
static atomic_bool as_json;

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

void log_set_json(bool json)
{
    as_json = json;
}

/* It keeps room for the line's end, and drops what doesn't fit. */
struct line {
    char text[PIPE_BUF]; /* so that it is written whole, whoever else writes to the pipe */
    size_t size;
};

static void put(struct line *line, const char *text, const char *also_escaped)
{
    for (; *text && line->size + sizeof "\\xff" < sizeof line->text; text++) {
        if ((unsigned char)*text < ' ' || *text == 0x7f || strchr(also_escaped, *text))
            line->size +=
                (size_t)snprintf(line->text + line->size, sizeof "\\xff", "\\x%02x", *text);
        else
            line->text[line->size++] = *text;
    }
}

static void write_text(const char *time, const char *level, const char *message,
                       const struct log_field *fields)
{
    struct line line;
    line.size = (size_t)snprintf(line.text, sizeof line.text, "%s %s ", time, level);
    put(&line, message, "");
    for (const struct log_field *field = fields; field->name; field++) {
        char number[24];
        snprintf(number, sizeof number, "%lld", field->number);
        put(&line, " ", "");
        put(&line, field->name, "");
        put(&line, "=", "");
        put(&line, field->text ? field->text : number, " =\"\\");
    }
    line.text[line.size++] = '\n';
    fwrite(line.text, 1, line.size, stderr);
}

/* A text that isn't UTF-8 keeps its ASCII. */
static json_t *string_of(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char ascii[MAX_MESSAGE];
    snprintf(ascii, sizeof ascii, "%s", text);
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    return json_string(ascii);
}

static void write_json(const char *time, const char *level, const char *message,
                       const struct log_field *fields)
{
    json_t *event =
        json_pack("{s:s, s:s, s:o}", "time", time, "level", level, "message", string_of(message));
    for (const struct log_field *field = fields; field->name; field++)
        json_object_set_new(event, field->name,
                            field->text ? string_of(field->text) : json_integer(field->number));
    char *line = json_dumps(event, JSON_COMPACT);
    if (line)
        fprintf(stderr, "%s\n", line);
    free(line);
    json_decref(event);
}

void log_event(enum log_level level, const char *message, const struct log_field *fields)
{
    if ((int)level > threshold)
        return;
    char time[CLOCK_TEXT_SIZE];
    clock_format(time, clock_unix_ms());
    (as_json ? write_json : write_text)(time, level_names[level], message, fields);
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
    log_event(level, message, &(struct log_field){0});
}
