#include "engine/written.h"

#include "engine/numerals.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char decimal[] = "0123456789";

static bool is_letter(char c)
{
    return (unsigned char)c > 127 || isalpha((unsigned char)c);
}

/* Reads the token that `*text` starts with, and moves past it. */
static bool read_token(struct token *token, const char **text, struct error *err)
{
    const char *at = *text;
    size_t size = 0;
    token->kind = isdigit((unsigned char)*at) ? TOKEN_DIGITS : TOKEN_WORD;
    for (;; at++) {
        const bool inner = token->kind == TOKEN_WORD
                               ? *at == '\'' && is_letter(at[1])
                               : *at == ',' && strspn(at + 1, decimal) == 3; /* as in 5,000 */
        if (!inner && !(token->kind == TOKEN_WORD ? is_letter(*at) : isdigit((unsigned char)*at)))
            break;
        if (size == MAX_DIGITS)
            return FAIL(err, ERROR_INVALID, "the answer has a word or number of over %d characters",
                        MAX_DIGITS);
        if (*at != ',')
            token->text[size++] = *at;
    }
    if (token->kind == TOKEN_DIGITS && numeral_is_ordinal_suffix(at)) {
        token->kind = TOKEN_ORDINAL;
        at += 2;
    }
    *text = at;
    return true;
}

static bool read_tokens(struct written *out, const char *text, struct error *err)
{
    char before = 0;
    while (*text) {
        const bool is_word = *text == '&' || *text == '@';
        if (!is_word && !is_letter(*text) && !isdigit((unsigned char)*text)) {
            if (!before || before == ' ')
                before = isspace((unsigned char)*text) ? ' ' : *text;
            text++;
            continue;
        }
        if (out->count == MAX_TOKENS)
            return FAIL(err, ERROR_INVALID, "the answer has more than %d words", MAX_TOKENS);
        struct token *token = &out->tokens[out->count++];
        token->before = before;
        before = 0;
        if (is_word)
            stpcpy(token->text, *text++ == '&' ? "and" : "at");
        else if (!read_token(token, &text, err))
            return false;
    }
    return out->count || FAIL(err, ERROR_INVALID, "the answer has no words or digits");
}

unsigned written_month(const char *word)
{
    const size_t size = strlen(word);
    for (unsigned month = 1; size >= 3 && month <= 12; month++)
        if (!strncmp(month_name(month), word, size))
            return month;
    return 0;
}

/* The token's value if it is a numeral of so many digits, or else zero. */
static unsigned field(const struct token *token, size_t least, size_t most)
{
    const size_t size = strlen(token->text);
    return token->kind != TOKEN_WORD && size >= least && size <= most
               ? (unsigned)strtoul(token->text, NULL, 10)
               : 0;
}

static bool exists(struct date date)
{
    static const unsigned days[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return date.month <= 12 && date.day <= days[date.month - 1];
}

/* Three fields that hold a year, a month's name or number and a day, in any usual order. */
static bool read_date(struct written *out, const struct token *const fields[3], struct error *err)
{
    const bool year_first = field(fields[0], 4, 4);
    const struct token *a = fields[year_first], *b = fields[year_first + 1];
    const unsigned year = field(fields[year_first ? 0 : 2], 4, 4);
    const unsigned a_named = written_month(a->text), b_named = written_month(b->text);
    const unsigned x = a_named ? a_named : field(a, 1, 2), y = b_named ? b_named : field(b, 1, 2);
    const bool named = a_named || b_named, slashed = b->before == '/' && fields[2]->before == '/';
    if (!x || !y || (a_named && b_named))
        return true;
    if (!year && (named || slashed) && strlen(fields[2]->text) == 2 &&
        fields[2]->kind == TOKEN_DIGITS)
        return FAIL(err, ERROR_INVALID, "the date needs its year in full, as YYYY-MM-DD");
    if (year < 1800 || year > 2199)
        return true;
    if (!named && !year_first && x <= 12 && y <= 12 && x != y)
        return FAIL(err, ERROR_INVALID,
                    "either the day or the month could be first: write the date as YYYY-MM-DD");
    const bool day_first = named ? b_named : !year_first && x > 12;
    out->date = (struct date){year, day_first ? y : x, day_first ? x : y};
    out->is_date = exists(out->date);
    /* Other numbers in three groups, such as an account's, are said as digits. */
    return out->is_date || !(named || slashed || out->date.month <= 12) ||
           FAIL(err, ERROR_INVALID, "the answer looks like a date, but there is no such day");
}

static bool find_date(struct written *out, struct error *err)
{
    const struct token *fields[3];
    size_t count = 0;
    for (const struct token *token = out->tokens; token < out->tokens + out->count; token++) {
        if (!strcmp(token->text, "the") || !strcmp(token->text, "of"))
            continue;
        if (count == COUNT(fields))
            return true;
        fields[count++] = token;
    }
    return count < COUNT(fields) || read_date(out, fields, err);
}

bool written_read(struct written *out, const char *text, struct error *err)
{
    char *folded = NULL;
    *out = (struct written){0};
    if (strlen(text) > MAX_WRITTEN)
        return FAIL(err, ERROR_INVALID, "the answer is longer than %d bytes", MAX_WRITTEN);
    const bool ok =
        lexicon_fold(&folded, text, err) && read_tokens(out, folded, err) && find_date(out, err);
    free(folded);
    return ok;
}
