/* The phone network: for every 20 ms, how likely each phone state is, and each phone before and
 * after it in its word. Trained by models/phone_network.py. Immutable and shared by threads. */
#ifndef ENGINE_PHONE_NETWORK_H
#define ENGINE_PHONE_NETWORK_H

#include "engine/hearing.h"
#include "engine/phones.h"

/* A row holds three distributions, end to end. */
enum {
    WORD_EDGE = PHONES, /* in place of a neighbour */
    BEFORE = STATES,
    AFTER = BEFORE + PHONES + 1,
    CLASSES = AFTER + PHONES + 1,
    NO_CLASS = CLASSES, /* always impossible */
    ANY_NEIGHBOUR,      /* a little less likely than the likeliest */
    ROW = 224,
    ROW_FRAMES = 2,
};

#define IMPOSSIBLE_SCORE (-1e9F)

/* A state in its context: three places in a row. */
struct sound {
    uint8_t state, before, after;
};

/* The sound of a link between the chain's two silences. */
struct sound sound_of(const struct chain *chain, size_t link);

static const struct sound sound_of_silence = {SILENCE, BEFORE + WORD_EDGE, AFTER + WORD_EDGE};

/* Scaled log-likelihoods, each against the likeliest of its distribution, and so at most zero. */
struct sound_scores {
    float (*rows)[ROW]; /* the caller frees them, also after a failure */
    size_t count;
    size_t first_frame;
};

static inline float sound_score(const float row[ROW], struct sound sound)
{
    return row[sound.state] + row[sound.before] + row[sound.after];
}

struct phone_network;

/* Release `*out` with phone_network_free(), also after a failure. */
bool phone_network_read(struct phone_network **out, struct bytes file, struct error *err);
void phone_network_free(struct phone_network *network);

/* Scores the utterance from just before its first loud frame to just after its last. */
bool phone_network_score(struct sound_scores *out, const struct phone_network *network,
                         struct utterance utterance, struct error *err);

#endif
