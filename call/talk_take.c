/* One enrolment take of free speech: it records the speech that is good enough, up to a limit. */
#include "call/conversation.h"
#include "call/mode.h"
#include "call/talk.h"
#include "engine/model_set.h"
#include "engine/talk.h"

#include <stdlib.h>

enum { LEAST_FRAMES = 300 };

struct take {
    struct conversation conversation;
    unsigned silence_ms;
};

static bool converse(struct progress_report *out, void *state, struct hearing *hearing, bool last,
                     struct error *err)
{
    struct take *take = state;
    struct conversation *conversation = &take->conversation;
    out->undecided = conversation_wait(conversation, hearing, SIZE_MAX);
    if (!last && out->undecided)
        return true;
    if (!conversation_sift(conversation, hearing, err))
        return false;
    conversation_next_stretch(conversation);
    out->decided = last || conversation->room < HOP ||
                   conversation_silence_ms(conversation, hearing) >= take->silence_ms;
    out->outcome = conversation->speech >= LEAST_FRAMES
                       ? (struct outcome){.verdict = VERDICT_ACCEPT, .reason = REASON_MATCH}
                       : (struct outcome){.reason = conversation_excuse(conversation)};
    out->outcome.speech_ms = (unsigned)conversation->speech * FRAME_MS;
    return true;
}

static void release(void *state)
{
    conversation_free(state);
    free(state);
}

bool call_talk_take(struct call **out, const struct models *models, const struct policy *policy,
                    struct audio_format format, struct error *err)
{
    static const struct call_mode mode = {.converse = converse,
                                          .overhear = conversation_overhear,
                                          .recording = conversation_recording,
                                          .release = release};
    *out = NULL;
    if (!talk_supported(models, err))
        return false;
    struct take *take = malloc(sizeof *take);
    if (!take)
        return FAIL_MEMORY(err);
    conversation_init(&take->conversation, models->phones, QUALITY_GOOD, TALK_TAKE_MS);
    take->silence_ms = policy->talk_silence_ms;
    return call_start(out, &mode, take, models, policy, format, err);
}
