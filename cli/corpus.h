/* A corpus: a folder with enroll.tsv and trials.tsv. Immutable once read, and shared by threads. */
#ifndef CLI_CORPUS_H
#define CLI_CORPUS_H

#include "base/table.h"

enum kind {
    KIND_UNLABELLED,
    KIND_TARGET,
    KIND_IMPOSTOR,
    KIND_WRONG_TEXT,
    KIND_NEAR_MISS,
    KIND_REPLAY,
    KIND_BORROWED_WORDS,
    KIND_NONSPEECH,
    KIND_COUNT,
};

/* "wrong-text", or "" for no label. */
const char *kind_name(enum kind kind);
/* Takes "Wrong text" too. Anything unknown is KIND_UNLABELLED. */
enum kind kind_parse(const char *text);
/* Warns on standard error if a list's column holds kinds that are unknown. */
void kind_warn_of_unknown(const struct table *list, size_t column);

/* The columns of both lists. */
enum { CORPUS_VOICEPRINT, CORPUS_AUDIO, CORPUS_TEXT, CORPUS_TRANSCRIPT, CORPUS_KIND };

/* The rows of a list that have one cell in common, in the list's order. */
struct group {
    const char *name;
    const size_t *rows;
    size_t count;
};

struct groups {
    struct group *items; /* by name */
    size_t count;
    size_t *rows;
};

/* The caller frees `items` and `rows`, also after a failure. */
bool groups_by_column(struct groups *out, const struct table *table, size_t column,
                      struct error *err);

/* NULL if there is none. */
const struct group *groups_find(const struct groups *groups, const char *name);

struct trial {
    size_t voiceprint; /* index into `voiceprints` */
    enum kind kind;
};

struct corpus {
    struct table *takes, *trials; /* `takes` is NULL if nobody is enrolled */
    struct groups voiceprints;    /* rows of `takes` */
    struct groups recordings;     /* rows of `trials`, by audio file */
    struct trial *labels;         /* one for each row of `trials` */
    size_t trial_count;
};

/* Without `enrolled`, enroll.tsv isn't read, and each recording stands in for a voiceprint when
 * trials are resampled. Release it with corpus_free(), also after a failure. */
bool corpus_read(struct corpus *out, const char *folder, bool enrolled, struct error *err);
void corpus_free(struct corpus *corpus);

#endif
