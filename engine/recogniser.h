/* Free phone recognition, which spells a phrase that came with no text. The phones are English,
 * but any language's sounds find near neighbours among them, and adaptation does the rest. */
#ifndef ENGINE_RECOGNISER_H
#define ENGINE_RECOGNISER_H

#include "engine/decoding.h"

/* The chain may pause after every phone, and `score` is its path's, in nats.
 * The caller frees its links, also after a failure. */
bool recogniser_spell(struct chain *out, float *score, const struct phone_set *set,
                      struct utterance utterance, struct error *err);

/* Whether the loud frames sound like anybody's speech, in any language. */
bool recogniser_hears_speech(const struct phone_set *set, struct utterance utterance);

#endif
