/* Verbal information verification: checks a spoken answer against the expected one, with no
 * voiceprint. No error quotes an answer. */
#ifndef CALL_ANSWER_H
#define CALL_ANSWER_H

#include "call/call.h"
#include "engine/lexicon.h"

/* Whether an answer, as people write it, can be listened for. If not, ERROR_INVALID says why. */
bool answer_check(const struct lexicon *lexicon, const char *written, struct error *err);

/* Starts listening for one answer. The verdict is on this answer alone: accept with REASON_MATCH,
 * reject with REASON_WRONG_ANSWER, or inconclusive if the sound was unfit to judge. The score is a
 * log-likelihood ratio, to be added up over questions. A call ends at the same pause whether the
 * answer is right or wrong. */
bool call_answer(struct call **out, const struct models *models, const struct policy *policy,
                 struct audio_format format, const struct lexicon *lexicon, const char *written,
                 struct error *err);

#endif
