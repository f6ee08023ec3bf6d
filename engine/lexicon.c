#include "engine/lexicon.h"

#include "base/bytes.h"
#include "config.h"
#include "engine/dictionary.h"
#include "engine/numerals.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

enum { MAX_TEXT_BYTES = 4096, MAX_OWN = 64, MAX_OUTPUT_BYTES = 8192 };

static const char arpabet[][3] = {"AA", "AE", "AH", "AO", "AW", "AY", "B",  "CH", "D",  "DH",
                                  "EH", "ER", "EY", "F",  "G",  "HH", "IH", "IY", "JH", "K",
                                  "L",  "M",  "N",  "NG", "OW", "OY", "P",  "R",  "S",  "SH",
                                  "T",  "TH", "UH", "UW", "V",  "W",  "Y",  "Z",  "ZH"};

struct lexicon {
    struct dictionary dictionary;
};

/* The phones written so far. Copying it back undoes what was written since. */
struct mark {
    size_t size;
    size_t phones;         /* in finished words, each by its longest pronunciation */
    size_t longest, count; /* phones in this word's longest pronunciation, and in the present one */
    const char *separator; /* owed before the next phone */
};

struct transcript {
    const struct dictionary *dictionary;
    const struct pronunciation *own;
    char *own_words[MAX_OWN]; /* folded */
    size_t own_count;
    struct mark at;
    char text[MAX_OUTPUT_BYTES];
};

bool lexicon_load(struct lexicon **out, const char *path, struct error *err)
{
    struct lexicon *lexicon = malloc(sizeof *lexicon);
    if (!lexicon)
        return FAIL_MEMORY(err);
    if (!dictionary_open(&lexicon->dictionary, path ? path : DICTIONARY_PATH, err)) {
        lexicon_free(lexicon);
        return FAIL_WITHIN(err, "pronouncing dictionary");
    }
    *out = lexicon;
    return true;
}

void lexicon_free(struct lexicon *lexicon)
{
    if (lexicon)
        dictionary_close(&lexicon->dictionary);
    free(lexicon);
}

static bool is_punctuation(utf8proc_int32_t point)
{
    const utf8proc_category_t category = utf8proc_category(point);
    return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

/* What keyboards put for an apostrophe becomes one; other punctuation beyond ASCII, a space. */
static utf8proc_int32_t plain_punctuation(utf8proc_int32_t point, void *unused)
{
    (void)unused;
    if (point == '`' || point == L'´' || point == L'‘' || point == L'’' || point == L'ʼ')
        return '\'';
    if (point > 127 && utf8proc_category(point) == UTF8PROC_CATEGORY_PD)
        return '-';
    return point > 127 && is_punctuation(point) ? ' ' : point;
}

bool lexicon_fold(char **out, const char *text, struct error *err)
{
    if (strlen(text) > MAX_TEXT_BYTES)
        return FAIL(err, ERROR_INVALID, "the text is longer than %d bytes", MAX_TEXT_BYTES);
    const utf8proc_ssize_t size =
        utf8proc_map_custom((const uint8_t *)text, 0, (uint8_t **)out,
                            UTF8PROC_NULLTERM | UTF8PROC_COMPAT | UTF8PROC_COMPOSE |
                                UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK | UTF8PROC_IGNORE,
                            plain_punctuation, NULL);
    if (size == UTF8PROC_ERROR_NOMEM)
        return FAIL_MEMORY(err);
    return size >= 0 || FAIL(err, ERROR_INVALID, "the text is not UTF-8");
}

static bool put_phone(struct transcript *out, const char *name, struct error *err)
{
    struct mark *at = &out->at;
    if (++at->count > at->longest)
        at->longest = at->count;
    if (at->phones + at->longest > LEXICON_MAX_PHONES || at->size + 8 > sizeof out->text)
        return FAIL(err, ERROR_INVALID, "the phrase is longer than %d phones", LEXICON_MAX_PHONES);
    char *end = stpcpy(stpcpy(out->text + at->size, at->separator), name);
    at->size = (size_t)(end - out->text);
    at->separator = " ";
    return true;
}

static void end_pronunciation(struct transcript *out)
{
    out->at.count = 0;
    out->at.separator = " / ";
}

static void end_word(struct transcript *out)
{
    out->at = (struct mark){out->at.size, out->at.phones + out->at.longest, .separator = " | "};
}

static const char *find_phone(const char *symbol, size_t size)
{
    size -= strchr("012", symbol[size - 1]) != NULL; /* stress */
    for (size_t i = 0; i < COUNT(arpabet); i++)
        if (arpabet[i][0] == toupper((unsigned char)*symbol) && strlen(arpabet[i]) == size &&
            !strncasecmp(arpabet[i], symbol, size))
            return arpabet[i];
    return NULL;
}

/* `phones` ends with its line, or at a comment. */
static bool put_phones(struct transcript *out, const char *word, const char *phones,
                       struct error *err)
{
    const size_t before = out->at.count;
    for (size_t size = 0;; phones += size) {
        phones += strspn(phones, " \t\r");
        size = strcspn(phones, " \t\r\n#");
        if (!size)
            break;
        const char *name = find_phone(phones, size);
        if (!name)
            return FAIL(err, ERROR_INVALID,
                        "\"%.*s\" in the pronunciation of \"%s\" is not an ARPAbet phone",
                        size < 20 ? (int)size : 20, phones, word);
        if (!put_phone(out, name, err))
            return false;
    }
    return out->at.count > before ||
           FAIL(err, ERROR_INVALID, "the pronunciation of \"%s\" is empty", word);
}

static bool is_own(const struct transcript *out, const char *word)
{
    for (size_t i = 0; i < out->own_count; i++)
        if (!strcmp(out->own_words[i], word))
            return true;
    return false;
}

/* As dictionary_next(), with the caller's words in place of the dictionary's. */
static const char *next_phones(const struct transcript *out, const char *word, size_t *cursor)
{
    if (!is_own(out, word))
        return dictionary_next(out->dictionary, word, cursor);
    while (*cursor < out->own_count)
        if (!strcmp(out->own_words[(*cursor)++], word))
            return out->own[*cursor - 1].phones;
    return NULL;
}

static bool is_known(const struct transcript *out, const char *word)
{
    return next_phones(out, word, &(size_t){0}) != NULL;
}

static bool unknown(const char *word, struct error *err)
{
    return FAIL(err, ERROR_INVALID,
                "\"%s\" is not in the dictionary: give its pronunciation, or enrol with no text",
                word);
}

/* Writes each pronunciation of the first word, followed by the usual one of the second. */
static bool put_reading(struct transcript *out, struct reading reading, struct error *err)
{
    const char *second = reading.second ? next_phones(out, reading.second, &(size_t){0}) : NULL;
    if (!is_known(out, reading.first))
        return unknown(reading.first, err);
    if (reading.second && !second)
        return unknown(reading.second, err);
    size_t cursor = 0;
    for (const char *first = NULL; (first = next_phones(out, reading.first, &cursor));) {
        if (!put_phones(out, reading.first, first, err) ||
            (second && !put_phones(out, reading.second, second, err)))
            return false;
        end_pronunciation(out);
    }
    return true;
}

static bool put_word(struct transcript *out, const char *word, struct error *err)
{
    const bool ok = put_reading(out, (struct reading){word, NULL}, err);
    end_word(out);
    return ok;
}

static bool put_numeral(struct transcript *out, const char **text, struct error *err)
{
    for (const char *start = *text; isdigit((unsigned char)**text);) {
        const struct numeral numeral = numeral_read(*text, (size_t)(*text - start));
        for (size_t i = 0; i < COUNT(numeral.readings) && numeral.readings[i].first; i++)
            if (!put_reading(out, numeral.readings[i], err))
                return false;
        end_word(out);
        *text += numeral.size;
    }
    return true;
}

static bool is_letter(char c)
{
    return (unsigned char)c > 127 || isalpha((unsigned char)c);
}

/* Letters, and the apostrophes between them. */
static bool put_letters(struct transcript *out, const char **text, struct error *err)
{
    const char *start = *text, *end = start;
    while (is_letter(*end) || (*end == '\'' && is_letter(end[1])))
        end++;
    *text = end;
    char *word = strndup(start, (size_t)(end - start));
    const bool ok = word ? put_word(out, word, err) : FAIL_MEMORY(err);
    free(word);
    return ok;
}

/* The word that a sign inside `token` stands for, or NULL for mere punctuation. */
static const char *sign_word(const char *token, const char *sign)
{
    switch (*sign) {
    case '&':
        return "and";
    case '%':
        return "percent";
    case '+':
        return "plus";
    case '@':
        return "at";
    case '=':
        return "equals";
    case '$': /* said after its number, if at all: only the writer knows */
        return "$";
    case '.':
        return sign > token && isdigit((unsigned char)sign[-1]) && isdigit((unsigned char)sign[1])
                   ? "point"
                   : NULL;
    default:
        return NULL;
    }
}

static bool put_parts(struct transcript *out, const char *token, struct error *err)
{
    bool ok = true;
    for (const char *at = token; ok && *at;) {
        if (isdigit((unsigned char)*at)) {
            ok = put_numeral(out, &at, err);
        } else if (is_letter(*at)) {
            ok = put_letters(out, &at, err);
        } else {
            const char *word = sign_word(token, at++);
            ok = !word || put_word(out, word, err);
        }
    }
    return ok;
}

static char *trim_punctuation(char *token)
{
    static const char marks[] = " \t!\"'(),-./:;?[]{}";
    token += strspn(token, marks);
    for (size_t size = strlen(token); size && strchr(marks, token[size - 1]);)
        token[--size] = '\0';
    return token;
}

/* Parts come first, since a speaker may pause at a hyphen as at a space. */
static bool put_token(struct transcript *out, const char *token, struct error *err)
{
    if (is_own(out, token))
        return put_word(out, token, err);
    const struct mark before = out->at;
    if (put_parts(out, token, err))
        return true;
    out->at = before;
    return is_known(out, token) && put_word(out, token, err);
}

static bool put_text(struct transcript *out, char *text, struct error *err)
{
    bool blank = true;
    char *rest = NULL;
    for (char *token = NULL; (token = strtok_r(text, " \t\r\n", &rest)); text = NULL) {
        blank = false;
        if (!put_token(out, trim_punctuation(token), err))
            return false;
    }
    return blank || out->at.size || FAIL(err, ERROR_INVALID, "the text has no words");
}

static bool fold_own_words(struct transcript *out, size_t count, struct error *err)
{
    if (count > MAX_OWN)
        return FAIL(err, ERROR_INVALID, "more than %d pronunciations", MAX_OWN);
    while (out->own_count < count) {
        char *folded = NULL;
        if (!lexicon_fold(&folded, out->own[out->own_count].word, err))
            return false;
        const char *word = trim_punctuation(folded);
        memmove(folded, word, strlen(word) + 1);
        out->own_words[out->own_count++] = folded;
        if (!*folded || strpbrk(folded, " \t"))
            return FAIL(err, ERROR_INVALID, "a pronunciation is for one word, not \"%s\"", folded);
    }
    return true;
}

bool lexicon_transcribe(char **phones, const struct lexicon *lexicon, const char *text,
                        const struct pronunciation *own, size_t own_count, struct error *err)
{
    struct transcript out = {.dictionary = &lexicon->dictionary, .own = own, .at.separator = ""};
    char *folded = NULL;
    bool ok = fold_own_words(&out, own_count, err) && lexicon_fold(&folded, text, err) &&
              put_text(&out, folded, err);
    if (ok) {
        *phones = strndup(out.text, out.at.size);
        ok = *phones || FAIL_MEMORY(err);
    }
    for (size_t i = 0; i < out.own_count; i++)
        free(out.own_words[i]);
    free(folded);
    return ok;
}
