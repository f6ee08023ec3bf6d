/* The voice network: a small time-delay network from mel bands to a speaker embedding, trained by
 * models/network.py. Immutable and shared by threads. */
#ifndef ENGINE_NETWORK_H
#define ENGINE_NETWORK_H

#include "engine/frontend.h"

enum { EMBEDDING = 128 };

/* Of length 1. */
struct embedding {
    float at[EMBEDDING];
};

float embedding_dot(const struct embedding *a, const struct embedding *b);
void embedding_normalise(struct embedding *embedding);

struct network;

/* Release `*out` with network_free(), also after a failure. */
bool network_read(struct network **out, struct bytes file, struct error *err);
void network_free(struct network *network);

/* Embeds the frames marked in `speech`. */
bool network_embed(struct embedding *out, const struct network *network, struct frames frames,
                   const bool *speech, struct error *err);

#endif
