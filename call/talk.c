/*              a stretch of speech: score it
 *                   ┌───────┐
 *                   ▼       │     accept, if the call is followed
 *                  verifying ────────────────────────────────────▶ following
 *                      │ a verdict, or no more to hear                 │ another voice, or the end
 *                      └───────────────────▶ outcome ◀─────────────────┘
 */
#include "call/talk.h"

#include "call/cascade.h"
#include "call/conversation.h"
#include "call/mode.h"
#include "call/talk_verdict.h"
#include "engine/model_set.h"
#include "engine/talk_print.h"

#include <stdlib.h>

enum {
    STRETCH_FRAMES = 400, /* of speech between looks */
    LEAST_STRETCH = 50,   /* a shorter remnant would only add noise */
    LEAST_FRAMES = 200,   /* for any score */
    MOST_FRAMES = 3000,   /* more speech settles little */
};

struct talking {
    struct conversation conversation;
    const struct models *models;
    struct policy policy;
    struct talk_print enrolled;
    struct talk talk;
    struct transcript *transcript;
    unsigned looks;
    struct outcome latest;
    bool news; /* `latest` has not been handed out */
    uint8_t packed[];
};

static bool look(struct talking *t, bool last, struct error *err)
{
    const struct frames stretch = conversation_stretch(&t->conversation);
    const enum scorer scorer = t->policy.scorer;
    if (stretch.count >= LEAST_STRETCH && !talk_hear(&t->talk, t->models, scorer, stretch, err))
        return false;
    conversation_next_stretch(&t->conversation);
    if (t->talk.frames < LEAST_FRAMES) {
        t->latest = (struct outcome){.reason = conversation_excuse(&t->conversation)};
    } else {
        struct talk_voice voice;
        talk_voice(&voice, &t->talk, t->models, scorer);
        const float evidence = talk_compare(&t->enrolled.voice, &voice, scorer);
        if (!transcript_weigh(t->transcript, last, err))
            return false;
        t->latest =
            talk_verdict(&t->policy, (struct look){evidence, ++t->looks, last, t->transcript});
    }
    t->latest.speech_ms = (unsigned)t->conversation.speech * FRAME_MS;
    return true;
}

static bool converse(struct progress_report *out, void *state, struct hearing *hearing, bool last,
                     struct error *err)
{
    struct talking *t = state;
    struct conversation *conversation = &t->conversation;
    if (!last && !conversation_due(conversation, hearing, STRETCH_FRAMES))
        return true;
    if (!conversation_sift(conversation, hearing, err))
        return false;
    last = last || conversation->speech >= MOST_FRAMES ||
           conversation_silence_ms(conversation, hearing) >= t->policy.talk_silence_ms;
    if (!last && conversation_stretch(conversation).count < STRETCH_FRAMES)
        return true;
    if (!look(t, last, err))
        return false;
    t->latest.audio_ms = (unsigned)hearing->forgotten * FRAME_MS;
    out->decided = last || t->latest.verdict != VERDICT_INCONCLUSIVE;
    out->outcome = t->latest;
    t->news = !out->decided;
    return true;
}

static bool news(struct outcome *out, void *state)
{
    struct talking *t = state;
    if (!t->news)
        return false;
    *out = t->latest;
    t->news = false;
    return true;
}

static bool appeal(struct appeal *out, void *state, struct utterance utterance, struct error *err)
{
    (void)utterance, (void)err;
    const struct talking *t = state;
    out->network = t->models->pretrained;
    out->first = &t->policy.free_calibration;
    out->second = &t->policy.appeals.free;
    out->enrolled = t->enrolled.pretrained;
    return true;
}

static void release(void *state)
{
    conversation_free(state);
    free(state);
}

bool call_talk(struct call **out, const struct models *models, const struct policy *policy,
               struct audio_format format, const struct claim *claim, struct error *err)
{
    static const struct call_mode mode = {.converse = converse,
                                          .overhear = conversation_overhear,
                                          .recording = conversation_recording,
                                          .news = news,
                                          .appeal = appeal,
                                          .release = release};
    *out = NULL;
    if (!talk_supported(models, err))
        return false;
    if (!(policy->free_calibration.scale > 0))
        return FAIL(err, ERROR_PRECONDITION,
                    "free speech has no calibration: make one with viv calibrate --mode free");
    struct talking *t = calloc(1, sizeof *t + claim->voiceprint.size);
    if (!t)
        return FAIL_MEMORY(err);
    conversation_init(&t->conversation, models->phones, QUALITY_USABLE,
                      policy_has_appeals(policy) ? TALK_KEPT_MS : 0);
    t->models = models;
    t->policy = *policy;
    t->transcript = claim->transcript;
    if (claim->voiceprint.size)
        memcpy(t->packed, claim->voiceprint.data, claim->voiceprint.size);
    if (talk_print_unpack(&t->enrolled, (struct bytes){t->packed, claim->voiceprint.size}, models,
                          err))
        return call_start(out, &mode, t, models, policy, format, err);
    release(t);
    return false;
}

bool call_talk_embedding(struct embedding *out, struct call *call)
{
    const struct talking *t = call_state(call);
    *out = t->talk.sum;
    embedding_normalise(out);
    return t->talk.frames >= LEAST_FRAMES && t->policy.scorer != SCORER_GMM;
}
