/* The paper's target model: a left-to-right HMM of the whole phrase, trained from scratch on one
 * speaker's takes. It has 1.5 states a phone and 4 Gaussians a state, all of one variance. One
 * thread at a time may use a decoding. */
#ifndef ENGINE_TARGET_H
#define ENGINE_TARGET_H

#include "engine/phones.h"
#include "engine/search.h"

enum { TARGET_MIXTURE = 4, TARGET_FEATURES = 2 * LPC_CEPSTRA, TARGET_SCALE = 16 };

/* The global variance, which every target of a model set shares. */
struct spread {
    float precision[TARGET_FEATURES]; /* one over the standard deviation */
    float constant;                   /* a Gaussian's log-likelihood at its mean */
};

/* The mean variance of the set's speech Gaussians. */
void spread_estimate(struct spread *out, const struct phone_set *set);

struct target_state {
    int8_t means[TARGET_MIXTURE][TARGET_FEATURES]; /* in deviations, times TARGET_SCALE */
    int8_t log_weights[TARGET_MIXTURE];            /* times TARGET_SCALE */
    uint8_t stay;                                  /* mean frames, times STAY_SCALE */
};

struct target {
    struct target_state *states; /* the owner frees it */
    size_t length;
};

/* A frame in the units of a state's means. */
struct whitened {
    float at[TARGET_FEATURES];
};

/* Each Gaussian's weighted log-likelihood, less the spread's constant. Returns the likeliest. */
size_t target_state_fit(float out[TARGET_MIXTURE], const struct target_state *state,
                        const struct whitened *x);

/* A target laid against the frames of another decoding. Zero is the initial state. */
struct target_decoding {
    const struct target *target;
    float constant;
    struct whitened *frames;
    struct grid grid;
    uint16_t *ends;
    struct timing *timings;
};

struct decoding;

/* Copies the normalised frames of `speech`, which are at least as many as the target's states.
 * `out` must not move; release it also after a failure. */
bool target_decoding_start(struct target_decoding *out, const struct target *target,
                           const struct spread *spread, struct decoding *speech, struct error *err);
void target_decoding_free(struct target_decoding *decoding);

/* search_path(), but a sequential path is then settled, or found again by a beam search of the
 * saved grid if it looks lost. */
void target_search(uint16_t *ends, struct grid *grid, enum search search,
                   const struct timing *timings);

#endif
