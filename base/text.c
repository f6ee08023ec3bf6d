#include "base/text.h"

#include "base/bytes.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

void error_from_errno(struct error *err, const char *path)
{
    const enum error_code code = errno == ENOENT   ? ERROR_NOT_FOUND
                                 : errno == EACCES ? ERROR_DENIED
                                                   : ERROR_INVALID;
    error_set(err, code, "%s: %m", path);
}

/* Leaves `out->data` for the caller to free, also on failure. */
static bool read_stream(struct bytes *out, FILE *file, const char *path, size_t max_bytes,
                        struct error *err)
{
    for (size_t capacity = 4096; !feof(file); capacity *= 2) {
        uint8_t *grown = realloc(out->data, capacity);
        if (!grown)
            return FAIL_MEMORY(err);
        out->data = grown;
        out->size += fread(grown + out->size, 1, capacity - out->size, file);
        if (ferror(file))
            return FAIL_ERRNO(err, path);
        if (out->size > max_bytes)
            return FAIL(err, ERROR_INVALID, "%s: larger than %zu bytes", path, max_bytes);
    }
    return true;
}

static void tidy(char *text)
{
    const char *from = text + (strncmp(text, BYTE_ORDER_MARK, 3) ? 0 : 3);
    for (; *from; from++) {
        if (*from != '\r')
            *text++ = *from;
        else if (from[1] != '\n')
            *text++ = '\n';
    }
    *text = '\0';
}

/* The first NUL or invalid character. iconv lets through what lies above U+10FFFF. */
static const char *end_of_text(const char *text)
{
    for (;;) {
        int32_t code = (uint8_t)*text;
        const ssize_t size = code < 0x80 ? 1 : utf8proc_iterate((const uint8_t *)text, -1, &code);
        if (size < 0 || !code)
            return text;
        text += size;
    }
}

static bool decode(char **out, struct bytes raw, const char *path, struct error *err)
{
    if (raw.size >= 4 && !memcmp(raw.data, "PK\3\4", 4))
        return FAIL(err, ERROR_INVALID,
                    "%s is a workbook, a document or an archive; save it as CSV or text, in UTF-8",
                    path);
    const bool wide =
        raw.size >= 2 && (!memcmp(raw.data, "\xff\xfe", 2) || !memcmp(raw.data, "\xfe\xff", 2));
    size_t room = wide ? raw.size / 2 * 3 : raw.size;
    char *text = calloc(room + 1, 1), *from = (char *)raw.data, *to = text;
    if (!text)
        return FAIL_MEMORY(err);
    iconv_t converter = iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8");
    if ((intptr_t)converter != -1) {
        iconv(converter, &from, &raw.size, &to, &room);
        iconv_close(converter);
    }
    const char *end = end_of_text(text);
    if (raw.size || end != to) {
        size_t line = 1;
        for (const char *at = text; at < end; at++)
            line += *at == '\n';
        free(text);
        return FAIL(err, ERROR_INVALID, "%s, line %zu: not UTF-8 text; save it as UTF-8", path,
                    line);
    }
    tidy(text);
    *out = text;
    return true;
}

bool text_read(char **out, const char *path, size_t max_bytes, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL_ERRNO(err, path);
    struct bytes raw = {0};
    const bool ok = read_stream(&raw, file, path, max_bytes, err) && decode(out, raw, path, err);
    free(raw.data);
    fclose(file);
    return ok;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text) || !strncmp(text, NO_BREAK_SPACE, 2))
        text += isspace((unsigned char)*text) ? 1 : 2;
    size_t size = strlen(text);
    for (;;) {
        if (size && isspace((unsigned char)text[size - 1]))
            size--;
        else if (size >= 2 && !memcmp(text + size - 2, NO_BREAK_SPACE, 2))
            size -= 2;
        else
            break;
    }
    text[size] = '\0';
    return text;
}

static const char *skip_marks(const char *text)
{
    for (;; text += strlen(NO_BREAK_SPACE)) {
        text += strspn(text, " !\"',-.:;?_");
        if (strncmp(text, NO_BREAK_SPACE, 2) != 0)
            return text;
    }
}

bool text_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = skip_marks(a);
        b = skip_marks(b);
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

bool text_number(double *out, const char *text, struct error *err)
{
    char copy[64], *end = NULL;
    const int size = snprintf(copy, sizeof copy, "%s", text);
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    *out = strtod(copy, &end);
    if (!size || end - copy != size || !isfinite(*out))
        return FAIL(err, ERROR_INVALID, "\"%.60s\" is not a number", text);
    return true;
}
