#include "engine/readings.h"

#include "engine/numerals.h"

#include <stdlib.h>
#include <string.h>

/* In nats. Each rarer way to say an answer is also another way for a wrong one to fit. */
static const float unusual = 2, rare = 6;

const char *month_name(unsigned month)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    return names[month - 1];
}

static struct leg dearer(struct leg leg, float cost)
{
    return (struct leg){leg.from, leg.to, leg.cost + cost};
}

/* Parts a leg in two at a new node. `*head` takes the cost, and `*leg` becomes the rest. */
static bool split(struct builder *b, struct leg *head, struct leg *leg)
{
    *head = *leg;
    const bool ok = graph_node(&head->to, b->graph, b->err);
    *leg = (struct leg){head->to, leg->to, 0};
    return ok;
}

bool say_words(struct builder *b, struct leg leg, const char *words)
{
    char *phones = NULL;
    const bool ok = lexicon_transcribe(&phones, b->lexicon, words, NULL, 0, b->err) &&
                    graph_add(b->graph, leg, phones, b->err);
    free(phones);
    return ok;
}

static bool say_optional(struct builder *b, size_t node, const char *words)
{
    return say_words(b, (struct leg){node, node, unusual}, words);
}

static bool say_symbol(struct builder *b, struct leg leg, char symbol)
{
    /* The dictionary's first "a" is the article. */
    return symbol == 'a' ? graph_add(b->graph, leg, "EY", b->err)
                         : say_words(b, leg, (char[]){symbol, 0});
}

/* "Double five" or "triple x", if the text starts with so many alike. */
static bool say_repeats(struct builder *b, const size_t *nodes, const char *text, size_t left)
{
    for (size_t n = 2; n <= 3 && n <= left && text[n - 1] == *text; n++) {
        struct leg head, leg = {nodes[0], nodes[n], unusual};
        if (!split(b, &head, &leg) || !say_words(b, head, n == 2 ? "double" : "triple") ||
            !say_symbol(b, leg, *text))
            return false;
    }
    return true;
}

/* Says the symbols one by one, and leaves the node before each, and after the last, in `nodes`. */
static bool say_symbols(struct builder *b, size_t nodes[MAX_DIGITS + 1], struct leg leg,
                        const char *symbols)
{
    const size_t count = strlen(symbols);
    if (count > MAX_DIGITS)
        return FAIL(b->err, ERROR_INVALID, "a word is longer than %d letters", MAX_DIGITS);
    nodes[count] = leg.to;
    for (size_t i = 0; i < count; i++) {
        struct leg head = leg;
        nodes[i] = leg.from;
        if ((i + 1 < count && !split(b, &head, &leg)) || !say_symbol(b, head, symbols[i]))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!say_repeats(b, nodes + i, symbols + i, count - i))
            return false;
    return true;
}

bool say_letters(struct builder *b, struct leg leg, const char *letters)
{
    size_t nodes[MAX_DIGITS + 1] = {0};
    return say_symbols(b, nodes, leg, letters);
}

static bool say_below_hundred(struct builder *b, struct leg leg, unsigned value, bool ordinal)
{
    const struct reading reading = numeral_below_hundred(value, ordinal);
    struct leg head;
    if (!reading.second)
        return say_words(b, leg, reading.first);
    return split(b, &head, &leg) && say_words(b, head, reading.first) &&
           say_words(b, leg, reading.second);
}

/* So many of `unit`, which is 100 or 1000, and then the rest: "nineteen hundred and five". */
static bool say_cardinal(struct builder *b, struct leg leg, unsigned value, unsigned unit)
{
    if (value < 100)
        return say_below_hundred(b, leg, value, false);
    if (value < unit)
        unit = 100;
    struct leg count, name;
    if (!split(b, &count, &leg) || !say_cardinal(b, count, value / unit, 100) ||
        (value / unit == 1 && !say_words(b, dearer(count, rare), "a")))
        return false;
    const char *word = unit == 100 ? "hundred" : "thousand";
    if (value % unit == 0)
        return say_words(b, leg, word);
    return split(b, &name, &leg) && say_words(b, name, word) && say_optional(b, leg.from, "and") &&
           say_cardinal(b, leg, value % unit, 100);
}

/* Digits `first` up to `end` of one group as a number, where people would say them so. */
static bool say_number(struct builder *b, const size_t *nodes, const struct digits *digits,
                       size_t first, size_t end)
{
    unsigned value = 0;
    for (size_t i = first; i < end; i++)
        value = 10 * value + (unsigned)(digits->at[i] - '0');
    const bool whole = digits->marks[first] && (end == digits->count || digits->marks[end]);
    const struct leg leg = {nodes[first], nodes[end], unusual};
    if (value >= 100 && !whole && value % 100)
        return true;
    const bool in_hundreds = value > 1000 && value < 10000 && value % 1000 >= 100;
    return say_cardinal(b, leg, value, 1000) && (!in_hundreds || say_cardinal(b, leg, value, 100));
}

bool say_digits(struct builder *b, struct leg leg, const struct digits *digits)
{
    size_t nodes[MAX_DIGITS + 1] = {0};
    if (!say_symbols(b, nodes, leg, digits->at))
        return false;
    for (size_t first = 0; first < digits->count; first++) {
        const char mark = digits->marks[first];
        if (first && mark && !say_optional(b, nodes[first], mark == '.' ? "point" : "dash"))
            return false;
        for (size_t end = first + 2; digits->at[first] != '0' && end <= digits->count &&
                                     end <= first + 6 && !digits->marks[end - 1];
             end++)
            if (!say_number(b, nodes, digits, first, end))
                return false;
    }
    return true;
}

bool say_ordinal(struct builder *b, struct leg leg, const char *digits)
{
    const unsigned long value = strtoul(digits, NULL, 10);
    struct leg hundreds;
    if (value >= 1000 || value % 100 == 0)
        return FAIL(b->err, ERROR_INVALID, "write the answer's ordinal number in words");
    if (value > 100 &&
        !(split(b, &hundreds, &leg) && say_cardinal(b, hundreds, value / 100 * 100, 100) &&
          say_cardinal(b, hundreds, value / 100, 100) && say_optional(b, leg.from, "and")))
        return false;
    return say_below_hundred(b, leg, value % 100, true);
}

static bool say_padded(struct builder *b, struct leg leg, unsigned value)
{
    return say_letters(b, leg,
                       (char[MAX_DIGITS]){(char)('0' + value / 10), (char)('0' + value % 10), 0});
}

/* A month, day or half a year: "seven" or "oh seven", "eleven" or "one one". */
static bool say_field(struct builder *b, struct leg leg, unsigned value)
{
    return say_below_hundred(b, leg, value, false) && say_padded(b, dearer(leg, unusual), value);
}

static bool say_month(struct builder *b, struct leg leg, unsigned month)
{
    return say_words(b, leg, month_name(month)) && say_field(b, leg, month) &&
           say_letters(b, dearer(leg, rare), month_name(month));
}

static bool say_day(struct builder *b, struct leg leg, unsigned day)
{
    return say_optional(b, leg.from, "the") && say_below_hundred(b, leg, day, true) &&
           say_field(b, leg, day);
}

/* The year within its century: "fifty seven" or "oh five", and never "five". */
static bool say_short_year(struct builder *b, struct leg leg, unsigned year)
{
    return year % 100 < 10 ? say_padded(b, leg, year % 100) : say_field(b, leg, year % 100);
}

static bool say_year(struct builder *b, struct leg leg, unsigned year)
{
    struct leg century, rest = leg;
    return say_short_year(b, leg, year) && split(b, &century, &rest) &&
           say_field(b, century, year / 100) && say_short_year(b, rest, year) &&
           say_cardinal(b, dearer(leg, unusual), year, year % 1000 < 100 ? 1000 : 100);
}

bool say_date(struct builder *b, struct leg leg, struct date date)
{
    /* The year comes last, after either order of the rest, or first, as it is written. */
    struct leg both, month, day, year, rest = leg, year_first = dearer(leg, rare);
    if (!split(b, &both, &rest) || !say_year(b, rest, date.year))
        return false;
    rest = both;
    if (!split(b, &month, &rest) || !say_month(b, month, date.month) || !say_day(b, rest, date.day))
        return false;
    rest = dearer(both, unusual);
    if (!split(b, &day, &rest) || !say_day(b, day, date.day) || !say_optional(b, day.to, "of") ||
        !say_month(b, rest, date.month))
        return false;
    return split(b, &year, &year_first) && say_year(b, year, date.year) &&
           split(b, &month, &year_first) && say_words(b, month, month_name(date.month)) &&
           say_field(b, month, date.month) && say_day(b, year_first, date.day);
}

bool say_any_number(struct builder *b, struct leg leg, bool dates)
{
    bool ok = say_symbol(b, leg, '0');
    for (unsigned value = 1; ok && value < 100; value += value < 20 ? 1 : 10) {
        ok = say_below_hundred(b, dearer(leg, value < 10 ? 0 : unusual), value, false) &&
             (!dates || value > 30 || say_below_hundred(b, dearer(leg, unusual), value, true)) &&
             (!dates || value > 12 || say_words(b, dearer(leg, unusual), month_name(value)));
    }
    return ok;
}
