/* A pass-phrase voiceprint: the phrase's chain of phone states, and how this speaker's voice moves
 * the Gaussians of each. One thread at a time may use it. */
#ifndef ENGINE_VOICEPRINT_H
#define ENGINE_VOICEPRINT_H

#include "engine/grid.h"
#include "engine/network.h"
#include "engine/phones.h"
#include "engine/target.h"

enum { MODEL_ID_SIZE = 16, VOICEPRINT_TAKES_SIZE = 3072 };

struct voiceprint {
    struct chain chain;
    struct shift *shifts; /* link by link */
    size_t shift_count;
    struct target target; /* in place of shifts, if the model set says so */
    struct bytes takes;   /* their packed fingerprints; may be empty */
    struct voice {
        struct moments moments; /* of the takes' speech, before normalisation */
        struct embedding embedding;
        float textless; /* 1 if the chain was spelt from the takes alone, or 0 */
        float frames;   /* speech in a typical take */
    } voice;
};

/* How many shifts fit beside a chain, for the packed voiceprint to stay under 40 KB. */
size_t voiceprint_room(size_t links);
/* The same for a target's states. */
size_t voiceprint_target_room(size_t links);

void voiceprint_free(struct voiceprint *print);

bool voiceprint_pack(struct bytes *out, const struct voiceprint *print, const char *model_id,
                     struct error *err);

/* Release `out` also after a failure. Another model set's voiceprint is ERROR_PRECONDITION. */
bool voiceprint_unpack(struct voiceprint *out, struct bytes packed, const char *model_id,
                       struct error *err);

#endif
