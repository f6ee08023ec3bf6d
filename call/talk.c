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
#include "call/turns.h"
#include "engine/model_set.h"
#include "engine/talk_print.h"

#include <stdlib.h>

enum {
    STRETCH_FRAMES = 400, /* of speech between looks */
    LEAST_STRETCH = 50,   /* a shorter remnant would only add noise */
    LEAST_FRAMES = 200,   /* for any score */
    MOST_FRAMES = 3000,   /* more speech settles little */
    LEAST_STRONG = 50,    /* frames in a probe: fewer would match something by chance */
};

/* A false alarm throws a genuine caller out, so it takes a strong case. */
static const struct wariness wariness = {.suspicion = 0, .enough = 5};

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
    struct bytes recent;
    struct probe probe; /* of the first speech */
    bool replayed, following;
    struct turns turns;
    uint8_t packed[]; /* the voiceprint, and then `recent` */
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
        const float evidence = talk_compare(&t->enrolled.voice, &voice, t->models, scorer);
        if (!transcript_weigh(t->transcript, last, err))
            return false;
        t->latest =
            talk_verdict(&t->policy, (struct look){evidence, ++t->looks, last, t->transcript});
    }
    t->latest.speech_ms = (unsigned)t->conversation.speech * FRAME_MS;
    return true;
}

/* A replay's score is its victim's, so each window is compared with the recordings that are known.
 */
static bool find_replay(struct talking *t, const struct hearing *hearing, struct error *err)
{
    const struct utterance window = hearing_utterance(hearing);
    struct probe later, *probe = t->probe.strong < LEAST_STRONG ? &t->probe : &later;
    if (t->replayed || window.levels.loud < LEAST_STRONG)
        return true;
    probe_make(probe, window, window.loud);
    return probe->strong < LEAST_STRONG ||
           (probe_find(&t->replayed, probe, t->enrolled.takes, err) &&
            (t->replayed || probe_find(&t->replayed, probe, t->recent, err)));
}

static bool verify(struct progress_report *out, struct talking *t, const struct hearing *hearing,
                   bool last, struct error *err)
{
    const struct conversation *conversation = &t->conversation;
    last = last || conversation->speech >= MOST_FRAMES ||
           conversation_silence_ms(conversation, hearing) >= t->policy.talk_silence_ms;
    if (!last && conversation_stretch(conversation).count < STRETCH_FRAMES)
        return true;
    if (!look(t, last, err))
        return false;
    struct outcome *latest = &t->latest;
    latest->audio_ms = (unsigned)hearing->forgotten * FRAME_MS;
    if (t->replayed && latest->verdict != VERDICT_REJECT && latest->scored) {
        latest->verdict = VERDICT_REJECT;
        latest->reason = REASON_REPLAY;
    }
    t->following = t->policy.follow && !last && latest->verdict == VERDICT_ACCEPT;
    if (t->following) {
        t->turns.present = (struct turn){t->talk.sum, t->talk.frames};
        t->turns.enrolled = &t->enrolled.voice.placed;
    }
    out->decided = !t->following && (last || latest->verdict != VERDICT_INCONCLUSIVE);
    out->outcome = *latest;
    t->news = !out->decided;
    return true;
}

static bool follow(struct progress_report *out, struct talking *t, bool last, struct error *err)
{
    struct conversation *conversation = &t->conversation;
    const struct frames piece = conversation_stretch(conversation);
    bool changed = false;
    if (piece.count >= (last ? TURN_PIECE_FRAMES / 2 : TURN_PIECE_FRAMES)) {
        struct turn heard;
        if (!turn_hear(&heard, t->models, piece, err))
            return false;
        changed = turns_advance(&t->turns, &heard, conversation->began);
        conversation_next_stretch(conversation);
    }
    out->decided = last || changed;
    out->outcome = changed ? (struct outcome){VERDICT_REJECT, REASON_SPEAKER_CHANGED,
                                              .change_ms = (unsigned)t->turns.suspect_at * FRAME_MS}
                           : t->latest;
    out->outcome.speech_ms = (unsigned)conversation->speech * FRAME_MS;
    return true;
}

static bool converse(struct progress_report *out, void *state, struct hearing *hearing, bool last,
                     struct error *err)
{
    struct talking *t = state;
    out->undecided = conversation_wait(&t->conversation, hearing,
                                       t->following ? TURN_PIECE_FRAMES : STRETCH_FRAMES);
    if (!last && out->undecided)
        return true;
    if (t->following)
        return conversation_sift(&t->conversation, hearing, err) && follow(out, t, last, err);
    return find_replay(t, hearing, err) && conversation_sift(&t->conversation, hearing, err) &&
           verify(out, t, hearing, last, err);
}

static const struct probe *probe(const void *state)
{
    const struct talking *t = state;
    return &t->probe;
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
    out->barred = t->replayed;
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
                                          .probe = probe,
                                          .appeal = appeal,
                                          .release = release};
    *out = NULL;
    if (!talk_supported(models, err))
        return false;
    if (!(policy->free_calibration.scale > 0))
        return FAIL(err, ERROR_PRECONDITION,
                    "free speech has no calibration: make one with viv calibrate --mode free");
    struct talking *t = calloc(1, sizeof *t + claim->voiceprint.size + claim->recent.size);
    if (!t)
        return FAIL_MEMORY(err);
    conversation_init(&t->conversation, models->phones, QUALITY_USABLE,
                      policy_has_appeals(policy) ? TALK_KEPT_MS : 0);
    t->models = models;
    t->policy = *policy;
    t->transcript = claim->transcript;
    if (claim->voiceprint.size)
        memcpy(t->packed, claim->voiceprint.data, claim->voiceprint.size);
    t->recent = (struct bytes){t->packed + claim->voiceprint.size, claim->recent.size};
    if (t->recent.size)
        memcpy(t->recent.data, claim->recent.data, t->recent.size);
    if ((!policy->follow || turns_init(&t->turns, models, policy, wariness, err)) &&
        talk_print_unpack(&t->enrolled, (struct bytes){t->packed, claim->voiceprint.size}, models,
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
