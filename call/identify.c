#include "call/identify.h"

#include "call/conversation.h"
#include "call/mode.h"
#include "call/ranking.h"
#include "engine/model_set.h"
#include "engine/talk_print.h"

#include <stdlib.h>

/* Of speech. The network's cost grows with it, and its gain soon stops growing. */
enum { LEAST_FRAMES = 80, ENOUGH_FRAMES = 800 };

struct listening {
    struct conversation conversation;
    const struct network *network;
    unsigned no_input_ms, pause_ms;
    bool heard;
    struct embedding voice;
};

static bool embed(struct listening *it, struct error *err)
{
    struct frames speech = conversation_stretch(&it->conversation);
    bool all[ENOUGH_FRAMES];
    speech.count = speech.count < ENOUGH_FRAMES ? speech.count : ENOUGH_FRAMES;
    memset(all, true, sizeof all);
    return it->heard = network_embed(&it->voice, it->network, speech, all, err);
}

static bool converse(struct progress_report *out, void *state, struct hearing *hearing, bool last,
                     struct error *err)
{
    struct listening *it = state;
    struct conversation *conversation = &it->conversation;
    const size_t quiet_ms =
        hearing->levels.loud
            ? (hearing->frames.count - hearing->levels.end) * FRAME_MS
            : conversation_silence_ms(conversation, hearing) + hearing->frames.count * FRAME_MS;
    const bool spoken = conversation->speech + hearing->levels.loud >= LEAST_FRAMES;
    const bool paused = quiet_ms >= (spoken ? it->pause_ms : it->no_input_ms);
    if (!last && !paused && conversation_wait(conversation, hearing, ENOUGH_FRAMES))
        return true;
    if (!conversation_sift(conversation, hearing, err))
        return false;
    const bool enough = conversation->speech >= LEAST_FRAMES;
    out->decided =
        last || conversation->speech >= ENOUGH_FRAMES ||
        conversation_silence_ms(conversation, hearing) >= (enough ? it->pause_ms : it->no_input_ms);
    out->outcome =
        (struct outcome){.reason = enough ? REASON_UNSURE : conversation_excuse(conversation),
                         .speech_ms = (unsigned)conversation->speech * FRAME_MS};
    return !out->decided || !enough || embed(it, err);
}

static void release(void *state)
{
    conversation_free(state);
    free(state);
}

bool call_identify(struct call **out, const struct models *models, const struct policy *policy,
                   struct audio_format format, bool patient, struct error *err)
{
    static const struct call_mode mode = {.converse = converse, .release = release};
    *out = NULL;
    if (!ranker_supported(models, err))
        return false;
    struct listening *it = calloc(1, sizeof *it);
    if (!it)
        return FAIL_MEMORY(err);
    conversation_init(&it->conversation, models->phones, QUALITY_USABLE, 0);
    it->network = models->network;
    it->no_input_ms = patient ? policy->talk_silence_ms : policy->no_input_ms;
    it->pause_ms = patient ? policy->talk_silence_ms : policy->end_silence_ms;
    return call_start(out, &mode, it, models, policy, format, err);
}

const struct embedding *call_identified_voice(struct call *call)
{
    const struct listening *it = call_state(call);
    return it->heard && call_outcome(call)->reason == REASON_UNSURE ? &it->voice : NULL;
}

bool call_utterance_voice(struct embedding *out, const struct call *call,
                          const struct models *models, struct error *err)
{
    const struct utterance utterance = hearing_utterance(call_hearing(call));
    return ranker_supported(models, err) &&
           network_embed(out, models->network, utterance.frames, utterance.loud, err);
}

bool sketch_of_voiceprint(struct sketch *out, struct bytes packed, enum sketch_kind kind,
                          const struct models *models, struct error *err)
{
    struct voiceprint print = {0};
    const bool ok = kind == SKETCH_FREE
                        ? talk_print_embedding(&print.voice.embedding, packed, models, err)
                        : voiceprint_unpack(&print, packed, models->id, err);
    *out = (struct sketch){0};
    if (ok && models->cohort) {
        struct placed_embedding placed;
        cohort_place(&placed, models->cohort, &print.voice.embedding);
        *out = sketch_make(&placed, kind);
    }
    voiceprint_free(&print);
    return ok;
}
