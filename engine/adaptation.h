/* MAP adaptation of a chain's Gaussian means to one speaker. */
#ifndef ENGINE_ADAPTATION_H
#define ENGINE_ADAPTATION_H

#include "engine/alignment.h"

/* What a speaker's frames say about one link. Zero is the initial value. */
struct link_evidence {
    float frames[MIXTURE];
    struct features offsets[MIXTURE]; /* sum of (x - mean), weighted by posterior */
};

/* Adds an aligned utterance to `evidence`, which has an entry for each link of the whole chain.
 * Boundaries are uncertain, so a frame also counts for less toward `reach` links each side. */
void adaptation_observe(struct link_evidence *evidence, struct alignment *alignment, size_t reach);

/* Adds back `weight` times the evidence that a voiceprint's shifts were made from. */
void adaptation_recall(struct link_evidence *evidence, const struct phone_set *set,
                       const struct voiceprint *print, float weight);

/* Replaces the voiceprint's shifts, keeping the best supported ones. */
bool adaptation_estimate(struct voiceprint *print, const struct phone_set *set,
                         const struct link_evidence *evidence, struct error *err);

#endif
