/* The vector that Gaussians see: cepstra and their deltas, normalised over the call's speech.
 *
 * MFCC gives 32 cepstra, of which the high ones carry pitch, and 16 deltas, scaled to zero mean and
 * unit variance. LPC gives the paper's 12 and 12, with only the cepstral mean subtracted. */
#ifndef ENGINE_FEATURES_H
#define ENGINE_FEATURES_H

#include "engine/frontend.h"

#include <string.h>

enum { MAX_DELTAS = 16, MAX_FEATURES = MAX_CEPSTRA + MAX_DELTAS, DELTA_SPAN = 2 /* each side */ };

/* Values past the front end's dimensions are zero. */
struct features {
    float at[MAX_FEATURES];
};

size_t features_dimensions(enum cepstra_kind kind);

/* Frame t's features, not yet normalised. */
void features_compute(struct features *out, enum cepstra_kind kind, struct frames frames, size_t t);

/* Adds a multiple of four values in four lanes, as a compiler may not do to a plain loop. */
static inline float features_sum(const float *values, size_t count)
{
    float sums[4] = {0};
    for (size_t k = 0; k < count; k += COUNT(sums))
        for (size_t lane = 0; lane < COUNT(sums); lane++)
            sums[lane] += values[k + lane];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

enum { OUTLINE = 24 };

/* The 12 lowest cepstra and their deltas: much of the words, and little of the voice. */
static inline void features_outline(float out[OUTLINE], enum cepstra_kind kind,
                                    const struct features *x)
{
    const float *deltas = x->at + (kind == CEPSTRA_LPC ? LPC_CEPSTRA : MAX_CEPSTRA);
    memcpy(out, x->at, OUTLINE / 2 * sizeof *out);
    memcpy(out + OUTLINE / 2, deltas, OUTLINE / 2 * sizeof *out);
}

/* Zero is the initial value. */
struct moments {
    float count;
    float sum[MAX_FEATURES], squares[MAX_FEATURES];
};

void moments_add(struct moments *moments, const struct features *x);
/* Adds all that `from` holds as if it were `count` frames. */
void moments_blend(struct moments *into, const struct moments *from, float count);

struct normaliser {
    float mean[MAX_FEATURES], scale[MAX_FEATURES];
};

void normaliser_fit(struct normaliser *out, enum cepstra_kind kind, const struct moments *moments);
void normaliser_apply(const struct normaliser *normaliser, struct features *x);

/* Fits to the frames marked in `speech`, and returns their moments. */
struct moments normaliser_of_speech(struct normaliser *out, enum cepstra_kind kind,
                                    struct frames frames, const bool *speech);

#endif
