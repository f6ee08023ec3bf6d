#include "call/talk_verdict.h"

#include <math.h>

/* Log-likelihood ratios below which a voice is another's: at the end, and with more to come. */
static const double mismatch = -2, hopeless = -6;

/* Each look is another chance of a false accept. The nth before the last has 1 / n (n + 1) of a
 * quarter of the rate, which adds up to that quarter however many they are. The last keeps the
 * whole rate: all looks hear one voice, so an impostor who passes early would mostly pass there
 * too. */
static double share_of_rate(struct look look)
{
    const double early = 0.25, n = look.number;
    return look.last ? 1 : early / (n * (n + 1));
}

/* The score that a share `rate` of impostors would exceed at this look. */
static double threshold(const struct policy *policy, struct look look, double rate)
{
    const struct calibration *calibration = &policy->free_calibration;
    return calibration_score(calibration,
                             calibration_threshold(calibration, rate * share_of_rate(look)));
}

/* Words can be copied, so the voice alone must pass at this rate. It is what an impostor who has
 * the speaker's very words gets. */
static double rate_with_words(double rate)
{
    const double laxer = 5, laxest = 0.03;
    return fmax(rate, fmin(laxer * rate, laxest));
}

struct outcome talk_verdict(const struct policy *policy, struct look look)
{
    const double voice = calibration_score(&policy->free_calibration, look.evidence);
    const double score = transcript_fuse(look.transcript, voice), rate = policy_tier_rate(policy);
    struct outcome outcome = {.scored = true,
                              .score = (float)score,
                              .evidence = look.evidence,
                              .from_words = (float)(score - voice),
                              .bigrams = transcript_bigrams(look.transcript)};
    if (!look.last && !policy->early_verdicts)
        return outcome;
    if (score >= threshold(policy, look, rate) &&
        voice >= threshold(policy, look, rate_with_words(rate))) {
        outcome.verdict = VERDICT_ACCEPT;
        outcome.reason = REASON_MATCH;
    } else if (voice < hopeless || (voice < 0 && score < (look.last ? mismatch : hopeless))) {
        /* Odd words never reject a likely voice, and the right ones never save a hopeless one. */
        outcome.verdict = VERDICT_REJECT;
        outcome.reason = REASON_VOICE_MISMATCH;
    }
    outcome.early = !look.last && outcome.verdict != VERDICT_INCONCLUSIVE;
    return outcome;
}
