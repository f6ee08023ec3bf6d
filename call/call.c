/*            sound              pause after the last word: accept?
 *   waiting ───────▶ speaking ───────────────────────────────────────▶ outcome
 *      ▲                │ long pause, hang-up, time limit, or an early verdict
 *      └────────────────┘ a click, a cough or a tone
 */
#include "call/cascade.h"
#include "call/mode.h"
#include "call/talk.h"
#include "engine/model_set.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAD_FRAMES = 5 * BLOCK, /* kept while waiting, to measure the line's noise by */
    SHORT_PAUSE_FRAMES = 36, /* enough, once the phrase seems complete */
    HEARD_FRAMES = 20,       /* loud ones: more than a click */
    MAX_LOOKS = 2,           /* at short pauses; each is another chance of a false accept */
    LONGEST_BATCH_FRAMES = 4 * BLOCK, /* fewer than a tracker needs to start */
    RECORDED_MARGIN = 40,             /* frames each side of a take's speech */
    LONGEST_MS = 600000,              /* frames are counted in 16 bits */
};

struct call {
    const struct call_mode *mode;
    void *state;
    struct policy policy;
    struct decoder *decoder;
    struct hearing hearing;
    size_t heard;            /* samples */
    size_t waiting_since;    /* frame */
    size_t looks, looked_at; /* the latter is the end of the speech that `outcome` is about */
    size_t undecided;        /* frames to come before which no outcome is expected */
    enum reason false_start;
    struct samples recording;
    struct outcome outcome;
    bool heard_speech, weighed, ended, failed;
    bool followed;      /* an accept has been handed out as news */
    struct error error; /* the decoder's sink can't return one */
};

static size_t frames_in(unsigned ms)
{
    return ms / FRAME_MS;
}

static size_t now(const struct call *call)
{
    return call->hearing.forgotten + call->hearing.frames.count;
}

/* Shortens the time in which no outcome is expected, to when `count` will have reached `limit`. */
static void expect_by(struct call *call, size_t count, size_t limit)
{
    const size_t left = count < limit ? limit - count : 0;
    call->undecided = left < call->undecided ? left : call->undecided;
}

static void end(struct call *call)
{
    if (decoder_mismatched(call->decoder))
        call->outcome = (struct outcome){.reason = REASON_WRONG_CODEC};
    else if (call->outcome.reason == REASON_NO_INPUT)
        call->outcome.reason = call->false_start;
    call->outcome.audio_ms = (unsigned)(call->heard / SAMPLES_PER_MS);
    call->ended = true;
}

/* Infinity passes every threshold, and only damage gives it. */
static bool check_accept(const struct outcome *outcome, struct error *err)
{
    return outcome->verdict != VERDICT_ACCEPT || isfinite(outcome->score) ||
           FAIL(err, ERROR_CORRUPT, "the score is out of range: damaged voiceprint or models");
}

/* Fills `outcome`, unless nothing has been said since it was last filled. */
static bool judge(struct call *call, struct error *err)
{
    const struct utterance utterance = hearing_utterance(&call->hearing);
    if (utterance.levels.loud && utterance.levels.end == call->looked_at)
        return true;
    call->looked_at = utterance.levels.end;
    call->outcome = (struct outcome){0};
    const bool ok = call->mode->judge(&call->outcome, call->state, utterance, err);
    call->weighed |= call->outcome.scored;
    return ok && check_accept(&call->outcome, err);
}

static bool judge_and_end(struct call *call, struct error *err)
{
    if (!judge(call, err))
        return false;
    end(call);
    return true;
}

static bool wait_on(struct call *call, struct error *err)
{
    const struct levels *levels = &call->hearing.levels;
    /* The prompt may not have been played yet while the line rings or keys are pressed. */
    if (levels->tones) {
        call->false_start = REASON_NOT_SPEECH;
        call->waiting_since = now(call);
    }
    if (now(call) - call->waiting_since >= frames_in(call->policy.no_input_ms))
        return judge_and_end(call, err);
    hearing_forget(&call->hearing, LEAD_FRAMES);
    call->undecided = LONGEST_BATCH_FRAMES;
    expect_by(call, 0, frames_in(call->policy.end_silence_ms));
    expect_by(call, now(call) - call->waiting_since, frames_in(call->policy.no_input_ms));
    return true;
}

static bool after_long_pause(struct call *call, struct error *err)
{
    if (!judge(call, err))
        return false;
    const struct outcome *outcome = &call->outcome;
    const bool false_start =
        outcome->reason == REASON_NOT_SPEECH || (outcome->verdict == VERDICT_INCONCLUSIVE &&
                                                 call->hearing.levels.loud < SHORT_PAUSE_FRAMES);
    if (!false_start || now(call) - call->waiting_since >= frames_in(call->policy.no_input_ms)) {
        end(call);
        return true;
    }
    call->false_start = outcome->reason;
    call->looked_at = 0;
    hearing_forget(&call->hearing, SHORT_PAUSE_FRAMES);
    if (call->mode->restart)
        call->mode->restart(call->state);
    return true;
}

static bool follow(struct call *call, struct error *err)
{
    const struct utterance utterance = hearing_utterance(&call->hearing);
    struct progress_report report = {0};
    if (call->mode->follow && !call->mode->follow(&report, call->state, utterance, err))
        return false;
    call->weighed |= report.weighed;
    if (report.decided) {
        call->outcome = report.outcome;
        end(call);
        return true;
    }

    const size_t pause = utterance.frames.count - utterance.levels.end;
    const size_t long_pause = frames_in(call->policy.end_silence_ms);
    if (pause >= long_pause || report.since >= 2 * long_pause)
        return after_long_pause(call, err);
    call->undecided = LONGEST_BATCH_FRAMES;
    expect_by(call, pause, long_pause);
    if (call->mode->follow)
        expect_by(call, 0, report.undecided);
    const bool paused = pause >= SHORT_PAUSE_FRAMES || report.since >= 2 * SHORT_PAUSE_FRAMES;
    if (!report.complete || !paused || call->looks == MAX_LOOKS ||
        utterance.levels.end == call->looked_at)
        return true;
    call->looks++;
    if (!judge(call, err))
        return false;
    if (call->outcome.verdict == VERDICT_ACCEPT)
        end(call);
    return true;
}

static bool converse(struct call *call, bool last, struct error *err)
{
    struct progress_report report = {0};
    last = last || now(call) >= frames_in(TALK_LONGEST_MS);
    if (!call->mode->converse(&report, call->state, &call->hearing, last, err) ||
        !check_accept(&report.outcome, err))
        return false;
    call->weighed |= report.outcome.scored;
    call->undecided = LONGEST_BATCH_FRAMES;
    expect_by(call, 0, report.undecided);
    if (report.decided) {
        call->outcome = report.outcome;
        end(call);
    }
    return true;
}

static bool hear_block(struct call *call, struct error *err)
{
    if (!hearing_read(&call->hearing, err))
        return false;
    const bool speaking = call->hearing.levels.loud > 0;
    call->heard_speech |= call->hearing.levels.loud >= HEARD_FRAMES;
    call->undecided = 0;
    if (decoder_mismatched(call->decoder)) {
        end(call);
        return true;
    }
    if (call->mode->converse)
        return converse(call, false, err);
    if (now(call) >= frames_in(call->policy.max_call_ms)) {
        if (!judge(call, err))
            return false;
        if (speaking && (call->mode->records || call->outcome.verdict != VERDICT_ACCEPT))
            call->outcome =
                (struct outcome){.reason = REASON_TOO_LONG, .speech_ms = call->outcome.speech_ms};
        end(call);
        return true;
    }
    if (speaking)
        return follow(call, err);
    if (call->mode->restart)
        call->mode->restart(call->state); /* what seemed loud may have turned out to be a tone */
    return wait_on(call, err);
}

static void hear(void *context, const int16_t *samples, size_t count, bool concealed)
{
    struct call *call = context;
    while (count && !call->ended && !call->failed) {
        const size_t taken = frontend_write(&call->hearing.frontend, samples, count, concealed);
        if (call->recording.data)
            memcpy(call->recording.data + call->heard, samples, taken * sizeof *samples);
        if (call->mode->overhear)
            call->mode->overhear(call->state, samples, taken);
        call->heard += taken;
        samples += taken;
        count -= taken;
        if (frontend_full(&call->hearing.frontend))
            call->failed = !hear_block(call, &call->error);
    }
}

bool call_start(struct call **out, const struct call_mode *mode, void *state,
                const struct models *models, const struct policy *policy,
                struct audio_format format, struct error *err)
{
    struct call *call = calloc(1, sizeof *call);
    *out = NULL;
    if (!call) {
        mode->release(state);
        return FAIL_MEMORY(err);
    }
    call->mode = mode;
    call->state = state;
    call->policy = *policy;
    if (policy->max_call_ms > LONGEST_MS)
        call->policy.max_call_ms = LONGEST_MS;
    call->false_start = REASON_NO_INPUT;
    hearing_init(&call->hearing, models->phones->kind);
    const bool records =
        mode->records || (mode->appeal && !mode->recording && policy_has_appeals(policy));
    if (records) {
        const size_t most = (size_t)call->policy.max_call_ms * SAMPLES_PER_MS + 2UL * BLOCK_SAMPLES;
        call->recording.data = malloc(most * sizeof *call->recording.data);
    }
    if ((records && !call->recording.data && !FAIL_MEMORY(err)) ||
        !decoder_new(&call->decoder, format, (struct sample_sink){hear, call}, err)) {
        call_free(call);
        return false;
    }
    *out = call;
    return true;
}

void call_free(struct call *call)
{
    if (!call)
        return;
    call->mode->release(call->state);
    decoder_free(call->decoder);
    hearing_free(&call->hearing);
    free(call->recording.data);
    free(call);
}

static bool healthy(const struct call *call, struct error *err)
{
    if (call->failed)
        *err = call->error;
    return !call->failed;
}

bool call_audio(struct call *call, const uint8_t *payload, size_t size, struct error *err)
{
    return call->ended || (decoder_push(call->decoder, payload, size, err) && healthy(call, err));
}

bool call_loss(struct call *call, size_t count, const uint8_t *next, size_t next_size,
               struct error *err)
{
    return call->ended ||
           (decoder_conceal(call->decoder, count, next, next_size, err) && healthy(call, err));
}

bool call_silence(struct call *call, size_t count, struct error *err)
{
    static const int16_t zeros[BLOCK_SAMPLES];
    decoder_flush(call->decoder);
    for (size_t piece; count && !call->ended && !call->failed; count -= piece) {
        piece = count < COUNT(zeros) ? count : COUNT(zeros);
        hear(call, zeros, piece, false);
    }
    return healthy(call, err);
}

bool call_finish(struct call *call, struct error *err)
{
    decoder_flush(call->decoder);
    if (!call->ended && !call->failed)
        call->failed = !hearing_read(&call->hearing, &call->error) ||
                       !(call->mode->converse ? converse(call, true, &call->error)
                                              : judge_and_end(call, &call->error));
    return healthy(call, err);
}

size_t call_appetite(const struct call *call)
{
    const size_t longest = frames_in(call->policy.max_call_ms);
    const bool sure = decoder_matched(call->decoder) && now(call) + call->undecided <= longest;
    const size_t later_blocks = sure && call->undecided ? (call->undecided - 1) / BLOCK : 0;
    const size_t samples =
        BLOCK_SAMPLES - call->hearing.frontend.filled + later_blocks * BLOCK * HOP;
    const size_t held = decoder_held(call->decoder);
    return samples > held ? samples - held : 1;
}

const struct outcome *call_outcome(const struct call *call)
{
    return call->ended ? &call->outcome : NULL;
}

bool call_appeal(struct appeal *out, struct call *call, struct error *err)
{
    *out = (struct appeal){.policy = &call->policy};
    if (!call->ended || !call->mode->appeal || !cascade_doubts(&call->policy, &call->outcome))
        return true;
    const size_t from = call->hearing.forgotten * HOP;
    out->audio = call->mode->recording
                     ? call->mode->recording(call->state)
                     : (struct samples){call->recording.data + from, call->heard - from};
    if (!call->mode->appeal(out, call->state, hearing_utterance(&call->hearing), err))
        return false;
    if (!cascade_can_hear(out))
        out->network = NULL;
    return true;
}

void call_revise(struct call *call, struct outcome outcome)
{
    call->outcome = outcome;
}

bool call_news(struct outcome *out, struct call *call)
{
    const bool any = call->mode->news && call->mode->news(out, call->state);
    call->followed |= any && out->verdict == VERDICT_ACCEPT;
    return any;
}

enum exposure call_exposure(const struct call *call)
{
    return call->weighed ? EXPOSURE_WEIGHED : call->heard_speech ? EXPOSURE_HEARD : EXPOSURE_NONE;
}

void *call_state(struct call *call)
{
    return call->state;
}

const struct hearing *call_hearing(const struct call *call)
{
    return &call->hearing;
}

static bool accepted(const struct call *call)
{
    return call->followed || (call->ended && call->outcome.verdict == VERDICT_ACCEPT);
}

struct samples call_recording(const struct call *call)
{
    if (call->mode->recording)
        return call->mode->recording(call->state);
    if (!accepted(call) || !call->recording.data)
        return (struct samples){0};
    const struct hearing *hearing = &call->hearing;
    const size_t lead =
        hearing->levels.first > RECORDED_MARGIN ? hearing->levels.first - RECORDED_MARGIN : 0;
    const size_t from = (hearing->forgotten + lead) * HOP;
    const size_t to = (hearing->forgotten + hearing->levels.end + RECORDED_MARGIN) * HOP;
    return (struct samples){call->recording.data + from,
                            (to < call->heard ? to : call->heard) - from};
}

struct bytes call_adaptation(const struct call *call)
{
    return accepted(call) && call->mode->adaptation ? call->mode->adaptation(call->state)
                                                    : (struct bytes){0};
}

static const struct probe *probe_of(const struct call *call)
{
    return accepted(call) && call->mode->probe ? call->mode->probe(call->state) : NULL;
}

struct bytes call_fingerprint(const struct call *call)
{
    const struct probe *probe = probe_of(call);
    return probe ? fingerprint_packed(&probe->print) : (struct bytes){0};
}

bool call_replays(const struct call *call, struct bytes recent)
{
    const struct probe *probe = probe_of(call);
    bool found = false;
    return probe && (!probe_find(&found, probe, recent, &(struct error){0}) || found);
}
