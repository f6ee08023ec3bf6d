#include "call/verify.h"

#include "call/cascade.h"
#include "call/quality.h"
#include "engine/pack.h"

#include <math.h>
#include <stdlib.h>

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
    v->judged = utterance.frames.count;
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

/* The network hears the expected words alone, so that nothing said around them can lend a voice. */
void verification_appeal(struct appeal *out, const struct verification *v)
{
    const bool *speech = v->phrase.alignment.speech;
    size_t first = 0, end = v->judged;
    if (!speech)
        return;
    while (first < end && !speech[first])
        first++;
    while (end > first && !speech[end - 1])
        end--;
    /* A block or two on each side shows the line's noise. */
    const size_t from = (first < BLOCK ? 0 : first / BLOCK - 1) * BLOCK * HOP;
    const size_t to = (end / BLOCK + 2) * BLOCK * HOP;
    out->audio.count = (to < out->audio.count ? to : out->audio.count) - from;
    out->audio.data += from;
    out->network = v->phrase.models->pretrained;
    out->first = &v->policy.calibration;
    out->enrolled = v->pretrained;
}

static bool copy_pretrained(struct bytes *out, struct bytes voiceprint, struct error *err)
{
    const struct bytes found = unpack_pretrained(&(struct reader){voiceprint, false});
    if (!found.size)
        return true;
    if (!(out->data = malloc(found.size)))
        return FAIL_MEMORY(err);
    memcpy(out->data, found.data, out->size = found.size);
    return true;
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
        .threshold = (float)(calibration_threshold(calibration, policy_tier_rate(policy)) -
                             out->carried / calibration->scale)};
    return (isfinite(claim->carried) ||
            FAIL(err, ERROR_INVALID, "the carried score is no number")) &&
           voiceprint_unpack(&out->enrolled, claim->voiceprint, models->id, err) &&
           copy_pretrained(&out->pretrained, claim->voiceprint, err);
}

void verification_free(struct verification *v)
{
    phrase_free(&v->phrase);
    voiceprint_free(&v->enrolled);
    free(v->pretrained.data);
}
