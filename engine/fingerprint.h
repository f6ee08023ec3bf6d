/* Tells a recording from a new performance of the same words. People never repeat the fine detail
 * of their timing and spectrum; a recording does, even over another line. */
#ifndef ENGINE_FINGERPRINT_H
#define ENGINE_FINGERPRINT_H

#include "engine/hearing.h"

enum { FINGERPRINT_FRAMES = 400 };

/* A word for each frame from the first loud one: which way each cepstrum is moving. A frame that
 * is too weak to survive another line is zero. No audio can be made from it. */
struct fingerprint {
    size_t count;
    uint32_t words[FINGERPRINT_FRAMES];
};

void fingerprint_make(struct fingerprint *out, struct utterance utterance);

/* From about 0 for unrelated speech to 1 for the same audio, at the best offset. */
float fingerprint_similarity(const struct fingerprint *a, const struct fingerprint *b);

bool fingerprint_same(const struct fingerprint *a, const struct fingerprint *b);

#endif
