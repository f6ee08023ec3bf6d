/* A caller's voice, to be searched for in groups. The rules of call/call.h apply. */
#ifndef CALL_IDENTIFY_H
#define CALL_IDENTIFY_H

#include "call/call.h"
#include "engine/sketch.h"

/* Starts listening to any words, until there are enough or, unless it is `patient`, the caller
 * pauses. The outcome is always inconclusive: unsure if a voice was heard, or else the fault. */
bool call_identify(struct call **out, const struct models *models, const struct policy *policy,
                   struct audio_format format, bool patient, struct error *err);

/* The voice that such a call heard, or NULL. It belongs to the call. */
const struct embedding *call_identified_voice(struct call *call);

/* The voice in the utterance that a call of a pass-phrase, digits or an answer has scored. */
bool call_utterance_voice(struct embedding *out, const struct call *call,
                          const struct models *models, struct error *err);

/* From a packed voiceprint: that of free speech, or either of the others. A model set with no
 * cohort gives none. */
bool sketch_of_voiceprint(struct sketch *out, struct bytes packed, enum sketch_kind kind,
                          const struct models *models, struct error *err);

#endif
