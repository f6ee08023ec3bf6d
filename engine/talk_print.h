/* The voiceprint for free speech. Any thread may call. */
#ifndef ENGINE_TALK_PRINT_H
#define ENGINE_TALK_PRINT_H

#include "engine/models.h"
#include "engine/talk.h"

struct talk_print {
    struct talk_voice voice;
    struct bytes takes;      /* packed fingerprints of the recordings, piece by piece */
    struct bytes pretrained; /* as from unpack_pretrained() */
};

/* Builds and packs it. The same recordings always give the same bytes. */
bool talk_print_build(struct bytes *out, const struct models *models, const struct samples *takes,
                      size_t count, struct error *err);

/* The evidence that recording `count` has the voice of those before it. */
bool talk_takes_compare(float *evidence, const struct models *models, const struct samples *takes,
                        size_t count, struct error *err);

/* The bytes in `out` point into `packed`. Another model set's voiceprint is ERROR_PRECONDITION. */
bool talk_print_unpack(struct talk_print *out, struct bytes packed, const struct models *models,
                       struct error *err);

/* The same for the embedding alone. */
bool talk_print_embedding(struct embedding *out, struct bytes packed, const struct models *models,
                          struct error *err);

#endif
