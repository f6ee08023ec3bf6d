/* Which chain of phones a speaker's takes have in common. */
#ifndef ENGINE_SPELLING_H
#define ENGINE_SPELLING_H

#include "engine/decoding.h"

/* With `phones` from lexicon_transcribe(), picks each word's pronunciation. With "", spells the
 * phrase from the takes alone. The caller frees the links, also after a failure. */
bool spelling_choose(struct chain *out, const struct phone_set *set, const char *phones,
                     const struct utterance *takes, size_t count, struct error *err);

/* Whether a take could be those phones: their path isn't far behind free recognition's. */
bool spelling_fits(bool *out, const struct phone_set *set, const char *phones,
                   struct utterance take, struct error *err);

#endif
