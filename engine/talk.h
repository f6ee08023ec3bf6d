/* What free speech says of a voice, whatever its words. Speech comes in stretches of a few seconds,
 * and only sums over them are kept, so an hour takes no more memory than a sentence.
 * Plain values: one thread at a time may use each. */
#ifndef ENGINE_TALK_H
#define ENGINE_TALK_H

#include "engine/models.h"
#include "engine/network.h"

enum scorer { SCORER_BOTH, SCORER_GMM, SCORER_NETWORK };

/* Zero is the initial value. */
struct talk {
    size_t frames;
    struct embedding sum; /* of the stretches' embeddings, each weighted by its length */
};

/* ERROR_PRECONDITION, with the remedy, if the set lacks a part that free speech needs. */
bool talk_supported(const struct models *models, struct error *err);

/* Adds a stretch in which every frame is speech. */
bool talk_hear(struct talk *talk, const struct models *models, enum scorer scorer,
               struct frames stretch, struct error *err);

/* A voice in the form in which two are compared. */
struct talk_voice {
    struct embedding embedding; /* as from network_embed() */
};

void talk_voice(struct talk_voice *out, const struct talk *talk, const struct models *models,
                enum scorer scorer);

/* How alike two voices are, in standard deviations above strangers. */
float talk_compare(const struct talk_voice *a, const struct talk_voice *b,
                   const struct models *models, enum scorer scorer);

#endif
