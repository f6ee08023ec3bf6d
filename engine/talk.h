/* What free speech says of a voice, whatever its words: to the GMM-UBM, and to the voice network.
 * Speech comes in stretches of a few seconds, and only sums over them are kept, so an hour takes no
 * more memory than a sentence. Plain values: one thread at a time may use each. */
#ifndef ENGINE_TALK_H
#define ENGINE_TALK_H

#include "engine/cohort.h"
#include "engine/scorer.h"
#include "engine/supervector.h"

struct models;

/* Zero is the initial value. */
struct talk {
    size_t frames;
    struct moments line; /* clear it when the speech goes on over another line */
    struct ubm_statistics statistics;
    struct embedding sum; /* of the stretches' embeddings, each weighted by its length */
};

/* ERROR_PRECONDITION, with the remedy, if the set lacks a part that free speech needs. */
bool talk_supported(const struct models *models, struct error *err);

/* These take stretches in which every frame is speech. */
bool talk_embed(struct embedding *out, const struct network *network, struct frames stretch,
                struct error *err);
bool talk_hear(struct talk *talk, const struct models *models, enum scorer scorer,
               struct frames stretch, struct error *err);

/* A voice in the form in which two are compared. Only the scorer's own parts are filled. */
struct talk_voice {
    uint64_t frames;
    struct supervector supervector;
    struct embedding embedding; /* as from network_embed() */
    struct placed_embedding placed;
};

void talk_voice(struct talk_voice *out, const struct talk *talk, const struct models *models,
                enum scorer scorer);

/* How like an enrolled voice a caller's is, in standard deviations of strangers' scores. */
float talk_compare(const struct talk_voice *enrolled, const struct talk_voice *caller,
                   const struct models *models, enum scorer scorer);

#endif
