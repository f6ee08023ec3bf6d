/* viv.v1.Verifier's calls that make a voiceprint with no live audio. */
#include "base/buffer.h"
#include "call/enrolment.h"
#include "call/talk.h"
#include "daemon/enrolling.h"
#include "daemon/rpc_values.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RAW_TAKE_S = 300 };

struct work {
    struct order order;
    struct enrolling enrolling;
    struct buffer audio[ENROLMENT_MAX_TAKES];      /* what the draft borrows */
    char digits[ENROLMENT_MAX_TAKES][DIGITS_SIZE]; /* likewise */
    struct result result;
};

/* ---- Enroll ---- */

struct recorder {
    struct buffer *audio;
    bool failed;
};

static void record(void *context, const int16_t *samples, size_t count, bool concealed)
{
    (void)concealed;
    struct recorder *recorder = context;
    recorder->failed |= recorder->audio->size / sizeof *samples > MAX_RAW_TAKE_S * SAMPLE_RATE ||
                        !buffer_append(recorder->audio, samples, count * sizeof *samples);
}

/* The whole of a take, unjudged. */
static bool decode_take(struct buffer *audio, const Viv__V1__Recording *take,
                        struct audio_format format, struct error *err)
{
    struct recorder recorder = {.audio = audio};
    struct decoder *decoder = NULL;
    bool ok = decoder_new(&decoder, format, (struct sample_sink){record, &recorder}, err);
    for (size_t i = 0; ok && !recorder.failed && i < take->n_audio; i++)
        ok = decoder_push(decoder, take->audio[i].data, take->audio[i].len, err);
    if (ok)
        decoder_flush(decoder);
    decoder_free(decoder);
    return ok && (!recorder.failed ||
                  FAIL(err, ERROR_INVALID, "it is over %d seconds long", MAX_RAW_TAKE_S));
}

/* A take as a live call would have it. The verdict goes in the result. */
static bool judge_take(struct rpc *rpc, struct buffer *audio, const Viv__V1__Recording *take,
                       const char *digits, struct audio_format format, struct error *err)
{
    struct work *work = rpc->state;
    struct call *call = NULL;
    bool ok = enrolling_listen(&call, rpc->daemon, &work->order, digits, format, err);
    for (size_t i = 0; ok && i < take->n_audio; i++)
        ok = call_audio(call, take->audio[i].data, take->audio[i].len, err);
    ok = ok && call_finish(call, err);
    if (ok) {
        const struct samples heard = call_recording(call);
        work->result.outcome = *call_outcome(call);
        ok = buffer_append(audio, heard.data, heard.count * sizeof *heard.data) || FAIL_MEMORY(err);
    }
    call_free(call);
    return ok;
}

static bool add_take(struct rpc *rpc, const Viv__V1__Recording *take, struct error *err)
{
    struct work *work = rpc->state;
    struct store_takes *draft = &work->enrolling.draft;
    struct outcome *outcome = &work->result.outcome;
    struct buffer *audio = &work->audio[draft->count];
    char *digits = work->order.print == PRINT_DIGITS ? work->digits[draft->count] : NULL;
    struct audio_format format;
    if (!rpc_read_format(&format, take->format, err) ||
        (digits && !digits_parse(digits, take->text, err)) ||
        !enrolling_count_words(&work->enrolling, &work->order, take->transcript,
                               strlen(take->transcript), err) ||
        !(rpc->grant.scratch ? decode_take(audio, take, format, err)
                             : judge_take(rpc, audio, take, digits, format, err)))
        return false;
    const struct samples samples = {(int16_t *)audio->data, audio->size / sizeof(int16_t)};
    draft->digits[draft->count] = digits;
    if (rpc->grant.scratch)
        draft->takes[draft->count++] = samples;
    else if (outcome->verdict != VERDICT_ACCEPT)
        outcome->take = (unsigned)draft->count + 1;
    else
        return enrolling_add(&work->enrolling, rpc->daemon, samples, digits, outcome, err);
    return true;
}

static bool check_enroll(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__EnrollRequest *request = rpc->request;
    struct work *work = rpc->state;
    const bool talk = request->profile && request->profile->mode == VIV__V1__MODE__FREE;
    const size_t least = rpc->grant.scratch || talk ? 1 : ENROLMENT_MIN_TAKES;
    if (request->n_takes < least || request->n_takes > ENROLMENT_MAX_TAKES)
        return FAIL(err, ERROR_PRECONDITION, "an enrolment needs %zu to %d takes, not %zu", least,
                    ENROLMENT_MAX_TAKES, request->n_takes);
    return rpc_read_profile(&work->order, rpc, request->profile, err) &&
           enrolling_check(&work->order, tx, err);
}

static bool enroll(struct rpc *rpc, struct error *err)
{
    const Viv__V1__EnrollRequest *request = rpc->request;
    struct work *work = rpc->state;
    struct store_takes *draft = &work->enrolling.draft;
    draft->text = work->order.print == PRINT_DIGITS ? "" : work->order.text;
    rpc_concern(rpc, work->order.speaker);
    draft->phones = work->order.phones;
    draft->print = work->order.print;
    work->result.takes_needed = enrolling_takes_needed(draft);
    for (size_t i = 0; i < request->n_takes; i++) {
        if (!add_take(rpc, request->takes[i], err))
            return FAIL_WITHIN(err, "take %zu", i + 1);
        if (draft->count <= i)
            return true; /* refused */
    }
    if (draft->print == PRINT_FREE && !rpc->grant.scratch && enrolling_takes_needed(draft)) {
        work->result.outcome =
            (struct outcome){.reason = REASON_TOO_SHORT, .take = (unsigned)draft->count};
        return true;
    }
    return enrolling_finish(&work->enrolling, rpc->daemon, err);
}

/* ---- FinishEnrolment ---- */

static bool finish(struct rpc *rpc, struct error *err)
{
    const Viv__V1__FinishEnrolmentRequest *request = rpc->request;
    struct work *work = rpc->state;
    const struct store_takes *draft = &work->enrolling.draft;
    if (!order_init(&work->order, rpc->daemon, &mode_take, &rpc->grant, request->speaker, err) ||
        !rpc_read_print(&work->order.print, request->mode, err) ||
        !enrolling_load(&work->enrolling, rpc->daemon, &work->order, err))
        return false;
    work->order.replace = request->replace;
    if (draft->print == PRINT_FREE && enrolling_takes_needed(draft))
        return FAIL(err, ERROR_PRECONDITION, "the enrolment needs %d seconds of speech: add a take",
                    TALK_LEAST_ENROLLED_MS / 1000);
    if (draft->print != PRINT_FREE && draft->count < ENROLMENT_MIN_TAKES)
        return FAIL(err, ERROR_PRECONDITION, "the enrolment has %zu of the %d takes that it needs",
                    draft->count, ENROLMENT_MIN_TAKES);
    return enrolling_finish(&work->enrolling, rpc->daemon, err);
}

/* ---- Both ---- */

static bool commit(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    struct work *work = rpc->state;
    struct result *result = &work->result;
    result->enrolling = true;
    if (work->enrolling.voiceprint.data) {
        result->takes = (unsigned)work->enrolling.draft.count;
        result->outcome = (struct outcome){.verdict = VERDICT_ACCEPT, .reason = REASON_MATCH};
        if (!enrolling_commit(&work->enrolling, rpc->daemon, &work->order, tx, result, err))
            return false;
    } else {
        const struct store_audit row = {.speaker = order_speaker(&work->order),
                                        .action = "enrol",
                                        .actor = rpc->grant.actor,
                                        .verdict = verdict_name(result->outcome.verdict),
                                        .reason = reason_name(result->outcome.reason)};
        if (!store_add_audit(tx, &row, err))
            return false;
    }
    struct rpc_result reply;
    rpc_write_result(&reply, rpc, result);
    return rpc_reply(rpc, reply.reply, err);
}

static void release(struct rpc *rpc)
{
    struct work *work = rpc->state;
    enrolling_release(&work->enrolling);
    for (size_t i = 0; i < COUNT(work->audio); i++)
        buffer_release(&work->audio[i]);
}

/* ---- CancelEnrolment ---- */

static bool cancel_draft(const struct rpc *rpc, struct speaker_id id, struct store_tx *tx,
                         struct error *err)
{
    struct store_takes draft = {0};
    bool ok = store_get_draft(tx, id, &draft, err);
    if (ok && draft.count > 0) {
        draft.count = 0;
        ok = store_put_draft(tx, id, &draft, err) &&
             rpc_audit(rpc, tx, "cancel_enrolment", id.name, NULL, err);
    }
    store_takes_free(&draft);
    return ok;
}

static bool cancel(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__SpeakerRef *request = rpc->request;
    bool ok = true;
    for (enum store_print print = 0; ok && print < PRINT_KINDS; print++)
        ok = cancel_draft(rpc, (struct speaker_id){rpc->grant.tenant, request->speaker, print}, tx,
                          err);
    return ok;
}

const struct method enrolment_methods[] = {
    {"Enroll", &viv__v1__enroll_request__descriptor, MAY_ENROL, .has_audio = true,
     .state_size = sizeof(struct work), .read = check_enroll, .work = enroll, .commit = commit,
     .release = release},
    {"FinishEnrolment", &viv__v1__finish_enrolment_request__descriptor, MAY_ENROL,
     .state_size = sizeof(struct work), .work = finish, .commit = commit, .release = release},
    {"CancelEnrolment", &viv__v1__speaker_ref__descriptor, MAY_ENROL, .commit = cancel},
    {0},
};
