#include "call/verify.h"

#include "call/quality.h"

#include <math.h>

/* So far below the threshold, in evidence, a call is still too close to reject. */
static const float doubt = 2;

static struct outcome decide(struct verification *v, struct evidence evidence)
{
    v->evidence = evidence;
    const float total = evidence_total(evidence);
    struct outcome outcome = {.scored = true,
                              .score = (float)calibration_score(&v->policy.calibration, total) +
                                       v->carried,
                              .evidence = total,
                              .speech_ms = (unsigned)evidence.frames * FRAME_MS,
                              .gaussians = (unsigned)v->phrase.gaussians};
    if (total >= v->phrase.threshold) {
        outcome.verdict = VERDICT_ACCEPT;
        outcome.reason = REASON_MATCH;
    } else if (total < v->phrase.threshold - doubt) {
        outcome.verdict = VERDICT_REJECT;
        outcome.reason = evidence.what < evidence.who ? REASON_WRONG_PHRASE : REASON_VOICE_MISMATCH;
    }
    return outcome;
}

/* A poor line or a barking dog is no reason to reject the caller. */
static void excuse(struct outcome *outcome, const struct verification *v,
                   struct utterance utterance, float expected)
{
    if (quality_fault(&outcome->reason, utterance, QUALITY_GOOD, expected,
                      v->phrase.models->phones))
        outcome->verdict = VERDICT_INCONCLUSIVE;
}

bool verification_follow(struct progress_report *out, void *state, struct utterance utterance,
                         struct error *err)
{
    struct verification *v = state;
    struct evidence evidence;
    if (!phrase_follow(&v->phrase, utterance, err) ||
        (v->policy.early_verdicts &&
         !phrase_glance(&out->decided, &evidence, &v->phrase, utterance, err)))
        return false;
    out->weighed = v->phrase.glances > 0;
    out->complete = tracker_at_end(&v->phrase.tracker, v->phrase.print);
    out->since = tracker_since_end(&v->phrase.tracker);
    out->undecided = phrase_undecided(&v->phrase);
    if (!out->decided)
        return true;
    out->outcome = decide(v, evidence);
    out->outcome.early = true;
    excuse(&out->outcome, v, utterance, 0);
    out->decided = out->outcome.verdict == VERDICT_REJECT;
    return true;
}

bool verification_judge(struct outcome *out, void *state, struct utterance utterance,
                        struct error *err)
{
    struct verification *v = state;
    const float expected = v->enrolled.voice.frames;
    struct evidence evidence;
    out->speech_ms = (unsigned)utterance.levels.loud * FRAME_MS;
    if (quality_fault(&out->reason, utterance, QUALITY_USABLE, expected, NULL))
        return true;
    if (!v->weigh(&evidence, v, utterance, err))
        return false;
    *out = decide(v, evidence);
    if (out->verdict != VERDICT_ACCEPT)
        excuse(out, v, utterance, expected);
    return true;
}

void verification_restart(void *state)
{
    struct verification *v = state;
    phrase_free(&v->phrase);
    v->phrase.glances = 0;
}

static bool weigh_phrase(struct evidence *out, struct verification *v, struct utterance utterance,
                         struct error *err)
{
    return phrase_judge(out, &v->phrase, utterance, err);
}

bool verification_init(struct verification *out, const struct models *models,
                       const struct policy *policy, const struct claim *claim, struct error *err)
{
    const struct calibration *calibration = &policy->calibration;
    /* An earlier step may settle a close call, but never saves one that would be rejected. */
    out->carried = fminf(claim->carried, doubt * (float)calibration->scale);
    out->policy = *policy;
    out->weigh = weigh_phrase;
    out->phrase = (struct phrase){
        .models = models,
        .print = &out->enrolled,
        .search = policy->search,
        .threshold = (float)(calibration_threshold(calibration, policy->false_accept_rate) -
                             out->carried / calibration->scale)};
    return (isfinite(claim->carried) ||
            FAIL(err, ERROR_INVALID, "the carried score is no number")) &&
           voiceprint_unpack(&out->enrolled, claim->voiceprint, models->id, err);
}

void verification_free(struct verification *v)
{
    phrase_free(&v->phrase);
    voiceprint_free(&v->enrolled);
}
