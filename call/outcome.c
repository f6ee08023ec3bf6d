#include "call/outcome.h"

#include "base/bytes.h"

/* Only a close call says anything of the voice: a replay's score is its victim's. Two steps hear
 * one voice over one line, so their scores overlap, and adding all of one would count it twice. */
float outcome_carried(const struct outcome *outcome)
{
    const float score = outcome->score - (outcome->from_words > 0 ? outcome->from_words : 0);
    return outcome->scored && outcome->reason == REASON_UNSURE ? score / 2 : 0;
}

const char *verdict_name(enum verdict verdict)
{
    switch (verdict) {
    case VERDICT_ACCEPT:
        return "accept";
    case VERDICT_REJECT:
        return "reject";
    case VERDICT_INCONCLUSIVE:
        break;
    }
    return "inconclusive";
}

const char *reason_name(enum reason reason)
{
    static const char *const names[] = {
        [REASON_UNSURE] = "unsure",
        [REASON_MATCH] = "match",
        [REASON_VOICE_MISMATCH] = "voice_mismatch",
        [REASON_WRONG_PHRASE] = "wrong_phrase",
        [REASON_NO_INPUT] = "no_input",
        [REASON_TOO_LONG] = "too_long",
        [REASON_TOO_SHORT] = "too_short",
        [REASON_TOO_QUIET] = "too_quiet",
        [REASON_CLIPPED] = "clipped",
        [REASON_TOO_NOISY] = "too_noisy",
        [REASON_NOT_SPEECH] = "not_speech",
        [REASON_WRONG_CODEC] = "wrong_codec",
        [REASON_TAKE_DISAGREES] = "take_disagrees",
        [REASON_TAKE_COPY] = "take_copy",
        [REASON_REPLAY] = "replay",
        [REASON_WRONG_ANSWER] = "wrong_answer",
        [REASON_MORE_NEEDED] = "more_needed",
        [REASON_SPEAKER_CHANGED] = "speaker_changed",
        [REASON_LOCKED] = "locked",
        [REASON_IDENTIFIED] = "identified",
        [REASON_NOBODY] = "nobody",
        [REASON_BUSY] = "busy",
    };
    return (unsigned)reason < COUNT(names) ? names[reason] : "unknown";
}
