/* An answer as people write it, cut into what can be said. No error quotes it. */
#ifndef ENGINE_WRITTEN_H
#define ENGINE_WRITTEN_H

#include "engine/readings.h"

enum { MAX_WRITTEN = 200, MAX_TOKENS = 48 };

struct token {
    enum { TOKEN_WORD, TOKEN_DIGITS, TOKEN_ORDINAL } kind;
    char before; /* the sign that parts it from the last token, else a space, else zero */
    char text[MAX_DIGITS + 1];
};

struct written {
    struct token tokens[MAX_TOKENS];
    size_t count;
    bool is_date;
    struct date date;
};

/* A date that could be read two ways, or that no calendar has, is ERROR_INVALID. */
bool written_read(struct written *out, const char *text, struct error *err);

/* From 1 for January or "jan", or 0 for a word that is no month. */
unsigned written_month(const char *word);

#endif
