/* The universal background model: one mixture of 256 Gaussians for all speech, of either gender.
 * Immutable once read, and then shared by threads. */
#ifndef ENGINE_UBM_H
#define ENGINE_UBM_H

#include "engine/pack.h"
#include "engine/state.h"

/* The mixture kernel evaluates a group at a time. */
enum { UBM_GROUPS = 8, UBM_SIZE = UBM_GROUPS * MIXTURE, UBM_TOP = 4 };

struct ubm {
    struct state compiled[UBM_GROUPS];
    struct gaussians groups[UBM_GROUPS];
    float log_weights[UBM_GROUPS];
    const struct kernels *kernels;
};

static inline const struct gaussian *ubm_gaussian(const struct ubm *ubm, size_t index)
{
    return &ubm->groups[index / MIXTURE].at[index % MIXTURE];
}

/* Call after changing `groups`. */
void ubm_compile(struct ubm *ubm);

void ubm_write(const struct ubm *ubm, FILE *stream);
void ubm_read(struct ubm *out, struct reader *reader);

/* Each Gaussian's posterior for a frame, as a multiple of what the best group has. Those of a
 * group that is far behind are zero. */
void ubm_posteriors(float out[UBM_GROUPS][MIXTURE], const struct ubm *ubm,
                    const struct features *x);

/* All that adaptation and scoring need of a speaker's frames. Zero is the initial value. */
struct ubm_statistics {
    float count[UBM_SIZE], sum[UBM_SIZE][MAX_FEATURES];
};

/* Adds a stretch of speech, each frame to its UBM_TOP best Gaussians. `line` holds the moments of
 * the speech that came over the same line before, and gains this stretch's. */
void ubm_gather(struct ubm_statistics *statistics, struct moments *line, const struct ubm *ubm,
                struct frames stretch);

#endif
