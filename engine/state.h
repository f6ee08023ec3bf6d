/* An HMM state: a mixture of Gaussians with diagonal covariances. */
#ifndef ENGINE_STATE_H
#define ENGINE_STATE_H

#include "engine/features.h"

/* The form in which a state is estimated and stored. Unused Gaussians weigh 0. */
struct gaussians {
    struct gaussian at[MIXTURE];
};

/* The form in which the mixture kernel evaluates it. */
struct state {
    _Alignas(4 * WIDEST) float constants[MIXTURE];
    struct mixture_terms terms[MAX_FEATURES];
};

void state_compile(struct state *out, const struct gaussians *gaussians, size_t dimensions);

/* The sufficient statistics of the frames that a state was given. Zero is the initial value. */
struct statistics {
    double count[MIXTURE], sum[MIXTURE][MAX_FEATURES], squares[MIXTURE][MAX_FEATURES];
};

void statistics_add(struct statistics *statistics, const float posteriors[MIXTURE],
                    const struct features *x);
void statistics_merge(struct statistics *into, const struct statistics *from);

/* One step of expectation-maximisation. Gaussians with fewer than `least` frames are dropped, and
 * the heaviest are then split until there are `wanted`, as far as the frames allow. */
void gaussians_update(struct gaussians *gaussians, const struct statistics *statistics,
                      const float variance_floor[MAX_FEATURES], double least, size_t wanted);

#endif
