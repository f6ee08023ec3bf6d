/* Verification of a pass-phrase, which may adapt the voiceprint. */
#include "call/quality.h"
#include "call/verify.h"

#include <stdlib.h>

struct pass_phrase {
    struct verification v;
    struct voiceprint adapted;
    struct bytes adaptation;
};

static bool judge(struct outcome *out, void *state, struct utterance utterance, struct error *err)
{
    struct pass_phrase *p = state;
    struct verification *v = &p->v;
    if (!verification_judge(out, v, utterance, err))
        return false;
    if (out->verdict != VERDICT_ACCEPT)
        return true;
    enum reason fault;
    return !v->policy.adapt || v->carried != 0 ||
           quality_fault(&fault, utterance, QUALITY_GOOD, v->enrolled.voice.frames, NULL) ||
           phrase_adapt(&p->adaptation, &v->phrase, &v->enrolled, err);
}

static struct bytes adaptation(const void *state)
{
    const struct pass_phrase *p = state;
    return p->adaptation;
}

static void release(void *state)
{
    struct pass_phrase *p = state;
    verification_free(&p->v);
    voiceprint_free(&p->adapted);
    free(p->adaptation.data);
    free(p);
}

bool call_verify(struct call **out, const struct models *models, const struct policy *policy,
                 struct audio_format format, const struct claim *claim, struct error *err)
{
    static const struct call_mode mode = {.follow = verification_follow,
                                          .judge = judge,
                                          .restart = verification_restart,
                                          .adaptation = adaptation,
                                          .release = release};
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
