#include "engine/numerals.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Each is a cardinal and its ordinal. */
static const char *const units[20][2] = {
    {"zero", "zeroth"},         {"one", "first"},           {"two", "second"},
    {"three", "third"},         {"four", "fourth"},         {"five", "fifth"},
    {"six", "sixth"},           {"seven", "seventh"},       {"eight", "eighth"},
    {"nine", "ninth"},          {"ten", "tenth"},           {"eleven", "eleventh"},
    {"twelve", "twelfth"},      {"thirteen", "thirteenth"}, {"fourteen", "fourteenth"},
    {"fifteen", "fifteenth"},   {"sixteen", "sixteenth"},   {"seventeen", "seventeenth"},
    {"eighteen", "eighteenth"}, {"nineteen", "nineteenth"},
};
static const char *const tens[8][2] = {
    {"twenty", "twentieth"}, {"thirty", "thirtieth"}, {"forty", "fortieth"},
    {"fifty", "fiftieth"},   {"sixty", "sixtieth"},   {"seventy", "seventieth"},
    {"eighty", "eightieth"}, {"ninety", "ninetieth"},
};

struct reading numeral_below_hundred(unsigned long value, bool ordinal)
{
    if (value < 20)
        return (struct reading){units[value][ordinal], NULL};
    if (value % 10 == 0)
        return (struct reading){tens[value / 10 - 2][ordinal], NULL};
    return (struct reading){tens[value / 10 - 2][false], units[value % 10][ordinal]};
}

bool numeral_is_ordinal_suffix(const char *text)
{
    return (!strncmp(text, "st", 2) || !strncmp(text, "nd", 2) || !strncmp(text, "rd", 2) ||
            !strncmp(text, "th", 2)) &&
           !isalpha((unsigned char)text[2]);
}

static bool followed_by(const char *text, const char *zeros)
{
    const size_t size = strlen(zeros);
    return !strncmp(text + 1, zeros, size) && !isdigit((unsigned char)text[1 + size]);
}

struct numeral numeral_read(const char *text, size_t within)
{
    const char *digit = units[*text - '0'][false];
    if (*text == '0')
        return (struct numeral){{{digit, NULL}, {"oh", NULL}}, 1};
    if (!within) {
        char *end = NULL;
        const unsigned long value = strtoul(text, &end, 10);
        const size_t size = (size_t)(end - text);
        if (value < 100 && numeral_is_ordinal_suffix(end))
            return (struct numeral){{numeral_below_hundred(value, true)}, size + 2};
        if (size == 2)
            return (struct numeral){
                {numeral_below_hundred(value, false), {digit, units[value % 10][false]}}, 2};
        if (followed_by(text, "00"))
            return (struct numeral){{{digit, "hundred"}}, 3};
        if (followed_by(text, "000") || followed_by(text, ",000"))
            return (struct numeral){{{digit, "thousand"}}, text[1] == ',' ? 5 : 4};
    }
    return (struct numeral){{{digit, NULL}}, 1};
}
