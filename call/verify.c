/* Verification of a pass-phrase: from the engine's evidence to a verdict and its reason. */
#include "call/mode.h"
#include "call/quality.h"
#include "engine/phrase.h"

#include <stdlib.h>

/* So far below the threshold, in evidence, a call is still too close to reject. */
static const float doubt = 2;

struct verification {
    struct policy policy;
    struct voiceprint enrolled, adapted;
    struct phrase phrase;
    struct bytes adaptation;
};

static struct outcome decide(const struct verification *v, struct evidence evidence)
{
    const float total = evidence_total(evidence);
    struct outcome outcome = {.scored = true,
                              .score = (float)calibration_score(&v->policy.calibration, total),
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

static bool follow(struct progress_report *out, void *state, struct utterance utterance,
                   struct error *err)
{
    struct verification *v = state;
    struct evidence evidence;
    if (!phrase_follow(&v->phrase, utterance, err) ||
        (v->policy.early_verdicts &&
         !phrase_glance(&out->decided, &evidence, &v->phrase, utterance, err)))
        return false;
    out->complete = tracker_at_end(&v->phrase.tracker);
    out->since = tracker_since_end(&v->phrase.tracker);
    if (!out->decided)
        return true;
    out->outcome = decide(v, evidence);
    out->outcome.early = true;
    excuse(&out->outcome, v, utterance, 0);
    out->decided = out->outcome.verdict == VERDICT_REJECT;
    return true;
}

static bool judge(struct outcome *out, void *state, struct utterance utterance, struct error *err)
{
    struct verification *v = state;
    const float expected = v->enrolled.voice.frames;
    struct evidence evidence;
    out->speech_ms = (unsigned)utterance.levels.loud * FRAME_MS;
    if (quality_fault(&out->reason, utterance, QUALITY_USABLE, expected, NULL))
        return true;
    if (!phrase_judge(&evidence, &v->phrase, utterance, err))
        return false;
    *out = decide(v, evidence);
    if (out->verdict != VERDICT_ACCEPT) {
        excuse(out, v, utterance, expected);
        return true;
    }
    enum reason fault;
    return !v->policy.adapt || quality_fault(&fault, utterance, QUALITY_GOOD, expected, NULL) ||
           phrase_adapt(&v->adaptation, &v->phrase, &v->enrolled, err);
}

static void restart(void *state)
{
    struct verification *v = state;
    phrase_free(&v->phrase);
    v->phrase.glances = 0;
}

static struct bytes adaptation(const void *state)
{
    const struct verification *v = state;
    return v->adaptation;
}

static void release(void *state)
{
    struct verification *v = state;
    phrase_free(&v->phrase);
    voiceprint_free(&v->enrolled);
    voiceprint_free(&v->adapted);
    free(v->adaptation.data);
    free(v);
}

bool call_verify(struct call **out, const struct models *models, const struct policy *policy,
                 struct audio_format format, const struct claim *claim, struct error *err)
{
    static const struct call_mode mode = {.follow = follow,
                                          .judge = judge,
                                          .restart = restart,
                                          .adaptation = adaptation,
                                          .release = release};
    struct verification *v = calloc(1, sizeof *v);
    *out = NULL;
    if (!v)
        return FAIL_MEMORY(err);
    const bool adapted = claim->adaptation.size > 0;
    v->policy = *policy;
    v->phrase = (struct phrase){
        .models = models,
        .print = adapted ? &v->adapted : &v->enrolled,
        .search = policy->search,
        .threshold = (float)calibration_threshold(&policy->calibration, policy->false_accept_rate)};
    if (!voiceprint_unpack(&v->enrolled, claim->voiceprint, models->id, err) ||
        (adapted && !voiceprint_unpack(&v->adapted, claim->adaptation, models->id, err))) {
        release(v);
        return false;
    }
    return call_start(out, &mode, v, models, policy, format, err);
}
