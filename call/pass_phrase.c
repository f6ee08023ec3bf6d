/* Verification of a pass-phrase, which refuses a replay and may adapt the voiceprint. */
#include "call/cascade.h"
#include "call/quality.h"
#include "call/verify.h"

#include <stdlib.h>
#include <string.h>

struct pass_phrase {
    struct verification v;
    struct voiceprint adapted;
    struct bytes adaptation;
    struct probe *probe; /* made only for a call that would be accepted */
    bool replayed;
};

static bool find_replay(struct pass_phrase *p, struct utterance utterance, struct error *err)
{
    p->probe = p->probe ? p->probe : malloc(sizeof *p->probe);
    if (!p->probe)
        return FAIL_MEMORY(err);
    /* By the phrase's own frames, so that no noise before it can push it out of the probe. */
    probe_make(p->probe, utterance, p->v.phrase.alignment.speech);
    return probe_find(&p->replayed, p->probe, p->v.enrolled.takes, err);
}

static bool judge(struct outcome *out, void *state, struct utterance utterance, struct error *err)
{
    struct pass_phrase *p = state;
    struct verification *v = &p->v;
    if (!verification_judge(out, v, utterance, err))
        return false;
    if (out->verdict != VERDICT_ACCEPT)
        return true;
    /* Once a replay, always one: sound added after it must not earn a second look. */
    if (!p->replayed && !find_replay(p, utterance, err))
        return false;
    if (p->replayed) {
        out->verdict = VERDICT_REJECT;
        out->reason = REASON_REPLAY;
        return true;
    }
    enum reason fault;
    return !v->policy.adapt || v->carried != 0 ||
           quality_fault(&fault, utterance, QUALITY_GOOD, v->enrolled.voice.frames, NULL) ||
           phrase_adapt(&p->adaptation, &v->phrase, &v->enrolled, err);
}

static bool appeal(struct appeal *out, void *state, struct utterance utterance, struct error *err)
{
    struct pass_phrase *p = state;
    verification_appeal(out, &p->v);
    utterance.frames.count = p->v.judged;
    if (out->network && !p->replayed && !find_replay(p, utterance, err))
        return false;
    out->second = &out->policy->appeals.phrase;
    out->barred = p->replayed || p->v.evidence.what < p->v.phrase.threshold;
    return true;
}

static struct bytes adaptation(const void *state)
{
    const struct pass_phrase *p = state;
    return p->adaptation;
}

static const struct probe *probe(const void *state)
{
    const struct pass_phrase *p = state;
    return p->probe;
}

static void release(void *state)
{
    struct pass_phrase *p = state;
    verification_free(&p->v);
    voiceprint_free(&p->adapted);
    free(p->adaptation.data);
    free(p->probe);
    free(p);
}

bool call_verify(struct call **out, const struct models *models, const struct policy *policy,
                 struct audio_format format, const struct claim *claim, struct error *err)
{
    static const struct call_mode mode = {.follow = verification_follow,
                                          .judge = judge,
                                          .restart = verification_restart,
                                          .adaptation = adaptation,
                                          .release = release,
                                          .probe = probe,
                                          .appeal = appeal};
    struct pass_phrase *p = calloc(1, sizeof *p);
    *out = NULL;
    if (!p)
        return FAIL_MEMORY(err);
    const bool adapted = claim->adaptation.size > 0;
    if (!verification_init(&p->v, models, policy, claim, err) ||
        (adapted && !voiceprint_unpack(&p->adapted, claim->adaptation, models->id, err))) {
        release(p);
        return false;
    }
    if (adapted)
        p->v.phrase.print = &p->adapted;
    return call_start(out, &mode, p, models, policy, format, err);
}
