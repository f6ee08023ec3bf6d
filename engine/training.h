/* Viterbi training of the phone HMMs from a flat start. The caller drives the rounds, and may
 * gather on several threads, each with a tally of its own. */
#ifndef ENGINE_TRAINING_H
#define ENGINE_TRAINING_H

#include "engine/activity.h"
#include "engine/phones.h"

enum { TRAINING_ROUNDS = 19, LONGEST_EXAMPLE = 4000 /* frames */ };

/* One transcribed utterance. */
struct example {
    struct chain chain;
    struct features *features;
    size_t frames;
    struct levels levels;
};

/* An utterance that is too short or too long for its text gets no frames, and is passed over. */
bool example_make(struct example *out, struct frames frames, const char *phones,
                  enum cepstra_kind kind, struct error *err);
void example_free(struct example *example);

/* Where a frame lies in the chain, and the state that emits it: silence in a pause. */
struct label {
    uint16_t link;
    uint8_t state;
};

/* Labels each frame of an example that has any. */
bool example_align(struct label *out, const struct example *example, const struct phone_set *set,
                   struct error *err);

/* Zero is the initial value. */
struct tally {
    struct statistics states[STATES];
    double visits[STATES];
    size_t examples;
    double score, frames;
};

bool training_gather(struct tally *tally, const struct phone_set *set, size_t round,
                     const struct example *example, struct error *err);

/* Ends a round: re-estimates the set from all the tallies, which are summed into the first. */
bool training_update(struct phone_set *set, struct tally *tallies, size_t count, size_t round,
                     struct error *err);

#endif
