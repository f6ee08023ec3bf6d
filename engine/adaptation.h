/* MAP adaptation of a chain's Gaussian means to one speaker. */
#ifndef ENGINE_ADAPTATION_H
#define ENGINE_ADAPTATION_H

#include "engine/alignment.h"

/* What is known of a speaker. All of it has the same chain. */
struct lessons {
    struct alignment *takes;
    size_t take_count;
    size_t reach; /* boundaries are uncertain, so a frame counts for less so many links away */
    /* Voiceprints, for a share of the evidence that their shifts were made from. */
    struct memory {
        const struct voiceprint *print; /* or NULL */
        float weight;
    } memories[2];
};

/* Replaces the voiceprint's shifts, keeping the best supported ones. */
bool adaptation_estimate(struct voiceprint *print, const struct phone_set *set,
                         const struct lessons *lessons, struct error *err);

#endif
