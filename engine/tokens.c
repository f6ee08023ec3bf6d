#include "engine/tokens.h"

#include "base/bytes.h"

#include <string.h>
#include <utf8proc.h>

enum { LONGEST_DECOMPOSITION = 18, LONGEST_CHARACTER = 4 };

enum role { SEPARATOR, LINE_END, APOSTROPHE, ACCENT, LETTER, DIGIT, IDEOGRAPH };

struct splitter {
    struct buffer *out;
    uint8_t word[TOKEN_MAX_BYTES + LONGEST_CHARACTER + 2];
    size_t size;
    bool numeric, apostrophe; /* the latter counts only if a letter follows */
    bool line_has_words, failed;
};

static bool is_ideograph(int32_t point)
{
    return (point >= 0x3040 && point <= 0x30ff) || (point >= 0x3400 && point <= 0x9fff) ||
           (point >= 0x20000 && point <= 0x3ffff);
}

static enum role role_of(int32_t point)
{
    if (point >= 'a' && point <= 'z')
        return LETTER;
    if (point == '\n' || point == '\r' || point == 0x85 || point == 0x2028 || point == 0x2029)
        return LINE_END;
    if (point == '\'' || point == 0x2019 || point == 0x2bc)
        return APOSTROPHE;
    const utf8proc_property_t *property = utf8proc_get_property(point);
    /* These are also all the marks whose order differs between normal forms. */
    if (property->combining_class)
        return ACCENT;
    if (property->category >= UTF8PROC_CATEGORY_LU && property->category <= UTF8PROC_CATEGORY_MC)
        return is_ideograph(point) ? IDEOGRAPH : LETTER;
    return property->category == UTF8PROC_CATEGORY_ND ? DIGIT : SEPARATOR;
}

static void emit(struct splitter *splitter, const void *token, size_t size)
{
    splitter->failed |= !buffer_append(splitter->out, token, size);
}

static void end_word(struct splitter *splitter)
{
    if (splitter->size == 0)
        return;
    if (splitter->out->size == 0)
        emit(splitter, "| ", 2);
    splitter->word[splitter->size++] = ' ';
    if (splitter->numeric)
        emit(splitter, "# ", 2);
    else
        emit(splitter, splitter->word, splitter->size);
    splitter->size = 0;
    splitter->numeric = splitter->apostrophe = false;
    splitter->line_has_words = true;
}

static void extend_word(struct splitter *splitter, int32_t point)
{
    if (splitter->size >= TOKEN_MAX_BYTES)
        return;
    if (splitter->apostrophe)
        splitter->word[splitter->size++] = '\'';
    splitter->apostrophe = false;
    splitter->size += (size_t)utf8proc_encode_char(point, splitter->word + splitter->size);
}

static void feed(struct splitter *splitter, int32_t point)
{
    const enum role role = role_of(point);
    switch (role) {
    case LETTER:
    case DIGIT:
        splitter->numeric |= role == DIGIT;
        extend_word(splitter, point);
        break;
    case IDEOGRAPH:
        end_word(splitter);
        extend_word(splitter, point);
        end_word(splitter);
        break;
    case APOSTROPHE:
        splitter->apostrophe = splitter->size > 0;
        break;
    case LINE_END:
        end_word(splitter);
        if (splitter->line_has_words)
            emit(splitter, "| ", 2);
        splitter->line_has_words = false;
        break;
    case SEPARATOR:
        end_word(splitter);
        break;
    case ACCENT:
        break;
    }
}

static void feed_folded(struct splitter *splitter, int32_t point)
{
    if (point < 0x80) {
        feed(splitter, point >= 'A' && point <= 'Z' ? point - 'A' + 'a' : point);
        return;
    }
    int32_t parts[LONGEST_DECOMPOSITION];
    const utf8proc_ssize_t count = utf8proc_decompose_char(
        point, parts, COUNT(parts),
        UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE, NULL);
    for (utf8proc_ssize_t i = 0; i < count && i < LONGEST_DECOMPOSITION; i++)
        feed(splitter, parts[i]);
}

/* With no splitter, it only checks. */
static bool walk(struct splitter *splitter, const char *text, size_t size, struct error *err)
{
    for (size_t at = 0; at < size;) {
        int32_t point = 0;
        const utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &point);
        if (length < 0)
            return FAIL(err, ERROR_INVALID, "the transcript is not UTF-8");
        at += (size_t)length;
        if (splitter)
            feed_folded(splitter, point);
    }
    return true;
}

bool tokens_split(struct buffer *out, const char *text, size_t size, struct error *err)
{
    struct splitter splitter = {.out = out};
    if (!walk(&splitter, text, size, err))
        return false;
    feed(&splitter, '\n');
    return !splitter.failed || FAIL_MEMORY(err);
}

bool tokens_check(const char *text, size_t size, struct error *err)
{
    return walk(NULL, text, size, err);
}
