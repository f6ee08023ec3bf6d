/* Scoring the voice network's embeddings of free speech. They are centred, and shrunk where one
 * speaker's calls differ most. A score is then measured against the strangers who sound most like
 * either side, so that a common voice needs more than a rare one. Any thread may call. */
#ifndef ENGINE_COHORT_H
#define ENGINE_COHORT_H

#include "engine/network.h"

#include <stdio.h>

enum { COHORT_MOST = 600, COHORT_NEAREST = 100 };

/* The file `cohort` of a model set. Immutable once read. */
struct cohort {
    uint64_t network; /* a digest of the one that made it */
    uint64_t count;
    struct embedding mean, whitening[EMBEDDING];
    struct embedding members[COHORT_MOST]; /* whitened */
};

/* Release `*out` with free(). It is NULL if the file was made for another network. */
bool cohort_read(struct cohort **out, struct bytes file, uint64_t network, struct error *err);
void cohort_write(const struct cohort *cohort, FILE *stream);

/* Fills all but `network`. Speaker i has the calls from `starts[i]` up to `starts[i + 1]`. */
void cohort_train(struct cohort *out, const struct embedding *calls, const size_t *starts,
                  size_t speakers);

struct placed_embedding {
    struct embedding whitened;
    float mean, spread; /* of the nearest strangers' scores against it */
};

void cohort_place(struct placed_embedding *out, const struct cohort *cohort,
                  const struct embedding *embedding);

/* The mean of the Z-normalised score, by `a`'s strangers, and the T-normalised one, by `b`'s. */
float cohort_compare(const struct placed_embedding *a, const struct placed_embedding *b);

#endif
