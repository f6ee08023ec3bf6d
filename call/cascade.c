#include "call/cascade.h"

#include "base/text.h"
#include "call/mode.h"
#include "engine/pretrained.h"

#include <limits.h>
#include <math.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Log-likelihood ratios: below the first there is no appeal, and below the second it has failed. */
static const double hopeless = -4, mismatch = -2;

bool cascade_configure(struct policy *policy, const char *path, const char *mode, struct error *err)
{
    const struct {
        const char *mode;
        struct calibration *calibration;
    } parts[] = {{"phrase", &policy->appeals.phrase},
                 {"digits", &policy->appeals.digits},
                 {"free", &policy->appeals.free}};
    for (size_t i = 0; i < COUNT(parts); i++) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%s.%s", path, parts[i].mode);
        if ((mode && strcmp(mode, parts[i].mode) != 0) || access(name, F_OK) != 0)
            continue;
        if (!calibration_load(parts[i].calibration, name, err))
            return false;
        if (!(parts[i].calibration->weight > 0))
            return FAIL(err, ERROR_INVALID, "%s was made without --embedding-model", name);
        policy->appeals.heard = APPEALS_OF_DOUBT;
    }
    if (policy->appeals.heard)
        return true;
    if (access(path, R_OK) != 0)
        return FAIL_ERRNO(err, path);
    mode = mode ? mode : parts[0].mode;
    return FAIL(err, ERROR_PRECONDITION,
                "the embedding model has no calibration: make one with "
                "viv calibrate CORPUS --mode %s --embedding-model %s --out %s.%s",
                mode, path, path, mode);
}

bool cascade_doubts(const struct policy *policy, const struct outcome *outcome)
{
    if (!outcome->scored || outcome->early || outcome->consulted)
        return false;
    if (policy->appeals.heard == APPEALS_ALONE)
        return true;
    return policy_has_appeals(policy) && outcome->verdict != VERDICT_ACCEPT &&
           outcome->reason != REASON_REPLAY && outcome->score > hopeless;
}

bool cascade_can_hear(const struct appeal *appeal)
{
    return appeal->enrolled.size > 0 && (appeal->policy->appeals.heard == APPEALS_ALONE ||
                                         (!appeal->barred && appeal->second->weight > 0));
}

static bool recall(struct onnx_vector *out, const struct appeal *appeal, struct cascade_memo *memo,
                   struct error *err)
{
    struct remembered heard;
    SHA256((const uint8_t *)appeal->audio.data, appeal->audio.count * sizeof(int16_t),
           heard.digest);
    for (size_t i = 0; i < memo->count && i < COUNT(memo->items); i++) {
        if (!memcmp(memo->items[i].digest, heard.digest, sizeof heard.digest)) {
            *out = memo->items[i].voice;
            return true;
        }
    }
    if (!pretrained_hear(&heard.voice, appeal->network, appeal->audio, err))
        return false;
    memo->items[memo->count++ % COUNT(memo->items)] = heard;
    *out = heard.voice;
    return true;
}

/* The first score may hold more than the voice: a transcript, or an earlier step. Those have had
 * their chance to bring an accept, so here they can only count against one. */
static void weigh(struct outcome *outcome, const struct appeal *appeal, double voice,
                  double likeness)
{
    const double evidence = voice + appeal->second->weight * likeness;
    const double joined = calibration_score(appeal->second, evidence);
    const double score = joined + (outcome->score - voice);
    const double threshold = calibration_score(
        appeal->second, calibration_threshold(appeal->second, policy_tier_rate(appeal->policy)));
    outcome->score = (float)score;
    if (fmin(joined, score) >= threshold) {
        outcome->verdict = VERDICT_ACCEPT;
        outcome->reason = REASON_MATCH;
    } else if (outcome->verdict == VERDICT_REJECT || outcome->reason == REASON_UNSURE) {
        /* Any other reason is a poor line's, which still excuses the caller. */
        const bool rejected = score < (outcome->verdict == VERDICT_REJECT ? 0 : mismatch);
        outcome->verdict = rejected ? VERDICT_REJECT : VERDICT_INCONCLUSIVE;
        outcome->reason = rejected ? REASON_VOICE_MISMATCH : REASON_UNSURE;
    }
}

bool cascade_decide(struct call *call, const struct appeal *appeal, struct cascade_memo *memo,
                    struct error *err)
{
    struct onnx_vector heard;
    float likeness = 0;
    if (!(memo ? recall(&heard, appeal, memo, err)
               : pretrained_hear(&heard, appeal->network, appeal->audio, err)) ||
        (heard.count && !pretrained_compare(&likeness, appeal->enrolled, &heard, err)))
        return false;
    struct outcome outcome = *call_outcome(call);
    const double voice = calibration_score(appeal->first, outcome.evidence);
    outcome.consulted = heard.count > 0;
    if (appeal->policy->appeals.heard == APPEALS_ALONE) {
        outcome.verdict = VERDICT_INCONCLUSIVE;
        outcome.reason = REASON_UNSURE;
        outcome.score = likeness;
        outcome.evidence = (float)voice;
    } else if (outcome.consulted) {
        weigh(&outcome, appeal, voice, likeness);
    }
    call_revise(call, outcome);
    return true;
}

void cascade_turn_away(struct call *call)
{
    struct outcome outcome = *call_outcome(call);
    outcome.verdict = VERDICT_INCONCLUSIVE;
    outcome.reason = REASON_BUSY;
    call_revise(call, outcome);
}
