/* Error rates of labelled trials, with intervals from a bootstrap over voiceprints. */
#ifndef CLI_METRICS_H
#define CLI_METRICS_H

#include "call/outcome.h"
#include "cli/corpus.h"

#include <stdint.h>

enum figure {
    FIGURE_EER_IMPOSTOR,
    FIGURE_EER_INDIVIDUAL,
    FIGURE_EER_WRONG_TEXT,
    FIGURE_EER_NEAR_MISS,
    FIGURE_MIN_DCF,
    FIGURE_CLLR,
    FIGURE_ACCEPTED, /* and after it, one for each further kind */
    FIGURE_COUNT = FIGURE_ACCEPTED + KIND_COUNT,
};

/* All are NaN if the trials that a figure needs are absent. */
struct estimate {
    const char *name;  /* "eer.impostor" */
    const char *title; /* "Pooled impostor EER" */
    bool percent;
    double value, low, high; /* with a 95% interval */
};

struct ranked {
    float score; /* minus infinity if the trial has none */
    float bits;  /* its share of Cllr */
    uint32_t voiceprint;
    uint8_t kind;
    bool accepted;
};

/* By rising score. */
void ranked_sort(struct ranked *trials, size_t count);

struct metrics {
    struct ranked *trials; /* by rising score */
    size_t count, voiceprint_count;
    size_t kind_counts[KIND_COUNT];
    double *individual_eers; /* one for each voiceprint */
    struct estimate figures[FIGURE_COUNT];
};

struct labelled_outcomes {
    const struct trial *labels;
    const struct outcome *outcomes;
    size_t count, voiceprint_count;
};

/* The same seed gives the same intervals on any number of threads.
 * Release `out` with metrics_free(), also after a failure. */
bool metrics_measure(struct metrics *out, const struct labelled_outcomes *trials, uint64_t seed,
                     unsigned threads, struct error *err);
void metrics_free(struct metrics *metrics);

/* A walk along the DET curve of targets against one other kind, from accepting everything. */
struct sweep {
    const struct ranked *next, *end;
    const unsigned *weights; /* by voiceprint, or NULL */
    enum kind against;
    double targets, others;    /* in all */
    double missed, rejected;   /* of those, below the threshold */
    double miss, false_accept; /* the same as shares */
};

/* False if either kind is absent. */
bool sweep_start(struct sweep *out, const struct ranked *trials, size_t count,
                 const unsigned *weights, enum kind against);
/* Raises the threshold past the next score. False once everything is rejected. */
bool sweep_step(struct sweep *sweep);

#endif
