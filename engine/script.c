#include "engine/script_graphs.h"
#include "engine/written.h"

#include <stdlib.h>
#include <string.h>

/* In nats. */
static const float rival_cost = 3, phone_cost = 5, spelling_cost = 6, filler_cost = 6;

enum {
    SPELLED_WORDS = 3, /* nobody spells out a longer answer */
    PHONE_NUMBER = 10, /* digits, with the area code */
};

static bool script_new(struct script **out, struct error *err)
{
    struct script *script = *out = calloc(1, sizeof *script);
    size_t node;
    return (script || FAIL_MEMORY(err)) && graph_node(&node, &script->expected, err) &&
           graph_node(&node, &script->expected, err) && graph_node(&node, &script->rivals, err) &&
           graph_add_phones(&script->rivals, (struct leg){.cost = phone_cost}, err);
}

void script_free(struct script *script)
{
    if (!script)
        return;
    graph_free(&script->expected);
    graph_free(&script->rivals);
    free(script);
}

static bool keep_if(bool ok, struct script **script)
{
    if (!ok) {
        script_free(*script);
        *script = NULL;
    }
    return ok;
}

bool script_of_phones(struct script **out, const char *phones, struct error *err)
{
    const struct leg whole = {GRAPH_START, GRAPH_END, 0}, loop = {.cost = rival_cost};
    return keep_if(script_new(out, err) && graph_add(&(*out)->expected, whole, phones, err) &&
                       graph_add_digits(&(*out)->rivals, loop, err),
                   out);
}

static bool in_dictionary(const struct builder *b, const char *word)
{
    char *phones = NULL;
    struct error ignored;
    const bool known = lexicon_transcribe(&phones, b->lexicon, word, NULL, 0, &ignored);
    free(phones);
    return known;
}

/* Letters that nobody would pronounce: initials, or part of a code such as "XK42". */
static bool is_code(const struct written *written, size_t i)
{
    const struct token *token = &written->tokens[i];
    return strlen(token->text) <= 3 || !strpbrk(token->text, "aeiouy") || (i && !token->before) ||
           (i + 1 < written->count && !token[1].before);
}

static bool say_word(struct builder *b, struct leg leg, const struct written *written, size_t i)
{
    const char *word = written->tokens[i].text;
    char letters[MAX_DIGITS + 1] = "";
    for (size_t n = 0, size = 0; word[n]; n++)
        if (word[n] != '\'')
            letters[size++] = word[n];
    const bool spellable = !letters[strspn(letters, "abcdefghijklmnopqrstuvwxyz")];
    if (!strcmp(word, "zero") || !strcmp(word, "oh"))
        return say_words(b, leg, "0");
    if (!in_dictionary(b, word))
        return spellable && is_code(written, i)
                   ? say_letters(b, leg, letters)
                   : FAIL(b->err, ERROR_INVALID,
                          "word %zu of the answer is not in the dictionary: write words that "
                          "sound like it, or its letters with spaces between",
                          i + 1);
    const bool spelled = spellable && (written->count <= SPELLED_WORDS || is_code(written, i));
    const struct leg spelling = {leg.from, leg.to, spelling_cost};
    return say_words(b, leg, word) &&
           (!spelled || !letters[1] || say_letters(b, spelling, letters));
}

/* Joins the groups of digits from token `*i` on, and moves past them. */
static bool gather_digits(struct digits *out, const struct written *written, size_t *i,
                          struct error *err)
{
    for (; *i < written->count && written->tokens[*i].kind == TOKEN_DIGITS; ++*i) {
        const char *group = written->tokens[*i].text;
        if (out->count + strlen(group) > MAX_DIGITS)
            return FAIL(err, ERROR_INVALID, "the answer has more than %d digits", MAX_DIGITS);
        out->marks[out->count] = written->tokens[*i].before == '.' ? '.' : '-';
        out->count = (size_t)(stpcpy(out->at + out->count, group) - out->at);
    }
    return true;
}

/* A North American number may be said with or without its leading 1, and with "area code". */
static bool say_number(struct builder *b, struct leg leg, struct digits digits)
{
    const struct leg aside = {leg.from, leg.from, 0};
    if (digits.count == PHONE_NUMBER + 1 && digits.at[0] == '1' && digits.marks[1]) {
        memmove(digits.at, digits.at + 1, digits.count);
        memmove(digits.marks, digits.marks + 1, digits.count--);
        if (!say_words(b, aside, "one") || !say_words(b, aside, "plus"))
            return false;
    }
    static const char area_code[] = "EH R IY AH / EH R / EY | K OW D"; /* often slurred */
    return (digits.count != PHONE_NUMBER || graph_add(b->graph, aside, area_code, b->err)) &&
           say_digits(b, leg, &digits);
}

static bool say_tokens(struct builder *b, const struct written *written)
{
    struct leg leg = {.to = GRAPH_START};
    for (size_t i = 0; i < written->count;) {
        const struct token *token = &written->tokens[i];
        struct digits digits = {0};
        if (!gather_digits(&digits, written, &i, b->err))
            return false;
        i += !digits.count;
        leg = (struct leg){leg.to, GRAPH_END, 0};
        if (i < written->count && !graph_node(&leg.to, b->graph, b->err))
            return false;
        const bool ok = digits.count                ? say_number(b, leg, digits)
                        : token->kind == TOKEN_WORD ? say_word(b, leg, written, i - 1)
                                                    : say_ordinal(b, leg, token->text);
        const bool is_day = token > written->tokens && digits.count && digits.count <= 2 &&
                            written_month(token[-1].text);
        if (!ok || (is_day && digits.at[0] != '0' && !say_ordinal(b, leg, digits.at)))
            return false;
    }
    return true;
}

static bool mentions_date(const struct written *written)
{
    bool found = written->is_date;
    for (size_t i = 0; i < written->count; i++)
        found |= written_month(written->tokens[i].text) || written->tokens[i].kind == TOKEN_ORDINAL;
    return found;
}

/* Only these may come before an answer. Free speech there would let a caller list guesses. */
static bool say_fillers(struct builder *b)
{
    return graph_add(b->graph, (struct leg){GRAPH_START, GRAPH_START, filler_cost},
                     "AH / AH M / IH T S", b->err);
}

bool script_of_answer(struct script **out, const struct lexicon *lexicon, const char *written,
                      struct error *err)
{
    struct written answer;
    *out = NULL;
    if (!written_read(&answer, written, err) || !script_new(out, err))
        return keep_if(false, out);
    struct builder expected = {&(*out)->expected, lexicon, err};
    struct builder rivals = {&(*out)->rivals, lexicon, err};
    const struct leg whole = {GRAPH_START, GRAPH_END, 0}, loop = {.cost = rival_cost};
    return keep_if((answer.is_date ? say_date(&expected, whole, answer.date)
                                   : say_tokens(&expected, &answer)) &&
                       say_fillers(&expected) &&
                       say_any_number(&rivals, loop, mentions_date(&answer)),
                   out);
}
