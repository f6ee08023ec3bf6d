/* The ways that people say numbers, dates and words, added to a graph between two of its nodes.
 * A function that fails leaves its reason in the builder's error. */
#ifndef ENGINE_READINGS_H
#define ENGINE_READINGS_H

#include "engine/graph.h"
#include "engine/lexicon.h"

struct builder {
    struct graph *graph;
    const struct lexicon *lexicon;
    struct error *err;
};

struct date {
    unsigned year, month, day;
};

enum { MAX_DIGITS = 32 };

/* Digits as written, perhaps in groups: "412-268-3000". */
struct digits {
    char at[MAX_DIGITS + 1];
    char marks[MAX_DIGITS + 1]; /* '-' or '.' at each digit that starts a group, else zero */
    size_t count;
};

/* From 1 for January. */
const char *month_name(unsigned month);

bool say_words(struct builder *b, struct leg leg, const char *words);
bool say_letters(struct builder *b, struct leg leg, const char *letters);
bool say_digits(struct builder *b, struct leg leg, const struct digits *digits);
bool say_ordinal(struct builder *b, struct leg leg, const char *digits);
bool say_date(struct builder *b, struct leg leg, struct date date);

/* Any one of the words of which numbers are made, and with `dates`, months and ordinals too. */
bool say_any_number(struct builder *b, struct leg leg, bool dates);

#endif
