/* Tells a recording from a new performance of the same words. People never repeat the ripple of
 * their low harmonics from one 20 ms to the next, nor keep time throughout; a recording does both,
 * even over another line. Plain values: any thread may call. */
#ifndef ENGINE_FINGERPRINT_H
#define ENGINE_FINGERPRINT_H

#include "engine/hearing.h"

enum { FINGERPRINT_FRAMES = 304 };

/* Sixteen signs for each frame from the first strong one. A frame that is too weak to survive
 * another line is zero. No audio can be made from it. */
struct fingerprint {
    uint16_t count;
    uint16_t words[FINGERPRINT_FRAMES];
};

/* An utterance, laid out to be compared with many fingerprints. */
struct probe {
    /* A recording's frames fall anywhere between ours, so `between` is half a frame later. */
    struct fingerprint print, between;
    size_t strong; /* frames */
    /* By the place of four bits in a word, their value and the frame: agreeing less differing. */
    int8_t agreement[4][16][FINGERPRINT_FRAMES];
};

/* Of the frames marked in `speech`. */
void probe_make(struct probe *out, struct utterance utterance, const bool *speech);

/* The form in which a fingerprint is stored. It points into `print`. */
struct bytes fingerprint_packed(const struct fingerprint *print);

/* Makes a packed fingerprint into one that costs as much to compare, but is of no recording. */
void fingerprint_disguise(struct bytes packed);

/* Whether the probe is the recording behind any of `known`, which are packed and end to end. */
bool probe_find(bool *found, const struct probe *probe, struct bytes known, struct error *err);

#endif
