/* How well the speech on a path matches a voiceprint. */
#ifndef ENGINE_MATCH_H
#define ENGINE_MATCH_H

#include "engine/decoding.h"

struct match {
    size_t frames;
    /* Equation 7 per frame, in nats. Target and background share the path, so a lost background
     * can't let anyone in. */
    float gain;
    /* The cosine between the frames and the sounds enrolled for their links: the words' outline,
     * with little of the voice. */
    float likeness;
    float mistimed; /* how the links' shares of the time differ from enrolment's, from 0 to 2 */
    /* The share of strong frames that went to silence. Other words can match well in the few frames
     * that a path picks from them, and this tells. */
    float skipped;
    float omitted; /* the largest stretch of the phrase that was rushed through, as a share */
};

/* Measures `ends` over the decoding's first `links` links. Without `with_gain` no Gaussian is
 * evaluated. */
struct match match_path(struct decoding *decoding, const uint16_t *ends, size_t links,
                        bool with_gain);

#endif
