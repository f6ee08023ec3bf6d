#include "daemon/session.h"

#include "base/clock.h"
#include "daemon/bearers.h"
#include "daemon/lockout.h"
#include "daemon/session_jobs.h"

#include <stdlib.h>
#include <string.h>

static void session_free(struct session *session)
{
    call_free(session->attempt.call);
    dictation_free(&session->attempt.dictation);
    if (session->attempt.order.mode->release)
        session->attempt.order.mode->release(session->mode_state);
    backlog_release(&session->backlog);
    backlog_release(&session->batch);
    free(session);
}

static void conclude(struct session *session, const struct result *result, const struct error *err)
{
    event_free(session->timer);
    loop_leave(&session->resident);
    meter_close(&session->meter, session->id, &session->attempt.order, result, err);
    if (session->context)
        session->transport->done(session->context, result, err);
    session_free(session);
}

static void on_failure_audited(struct job *job, const struct error *err)
{
    struct session *session = OWNER(job, struct session, job);
    /* A scratch tenant may have gone before its calls. */
    if (err && !session->attempt.order.grant.scratch)
        log_error("call %s is missing from the audit trail: %s", session->id, err->message);
    conclude(session, NULL, &session->failure);
}

static void on_batch_done(struct job *job, const struct error *err);

/* Sends the session's next job, if it has one. */
static void dispatch(struct session *session)
{
    if (session->busy)
        return;
    session->busy = true;
    const enum error_code failure = session->failure.code;
    if (session->failed) {
        if (failure == ERROR_INTERNAL || failure == ERROR_CORRUPT)
            log_error("call %s: %s", session->id, session->failure.message);
        session->failure_reason = failure == ERROR_CANCELLED   ? "abandoned"
                                  : failure == ERROR_NOT_FOUND ? "not_enrolled"
                                                               : "error";
        session->job = (struct job){.commit = session_commit_failure, .done = on_failure_audited};
    } else {
        const struct backlog spent = session->batch;
        session->batch = session->backlog;
        session->backlog = spent;
        session->last_batch = session->ended;
        session->meter.sent_ns = clock_monotonic_ns();
        const bool live = !session->transport->recorded && !backlog_is_full(&session->batch);
        session->job.lane = live ? LANE_CALLS : LANE_RECORDINGS;
        session->job.work = session_work;
        session->job.done = on_batch_done;
        session->job.unhurried = live && !session->ended;
    }
    const struct order *order = &session->attempt.order;
    session->job.subject =
        store_subject(order->grant.tenant, *order->speaker ? order->speaker : session->id);
    loop_submit(session->loop, &session->job);
}

static bool is_due(const struct session *session)
{
    return session->backlog.samples >= session->appetite || session_is_full(session);
}

static void tell(const struct session *session, const struct result *news)
{
    if (session->context && session->transport->news)
        session->transport->news(session->context, news);
}

static void listen_on(struct session *session)
{
    struct attempt *attempt = &session->attempt;
    tell(session, &attempt->result);
    attempt->order.mode = attempt->order.mode->sequel;
    attempt->result = (struct result){0};
    session->concluded = false;
}

static void on_batch_done(struct job *job, const struct error *err)
{
    struct session *session = OWNER(job, struct session, job);
    struct attempt *attempt = &session->attempt;
    if (session->detour.due && !err) {
        job->lane = session->detour.lane;
        job->work = session_take_detour;
        loop_submit(session->loop, job);
        return;
    }
    lockout_confirm(attempt, !err);
    const bool followed =
        !err && session_is_followed(session) && attempt->result.outcome.verdict == VERDICT_ACCEPT;
    if (followed) {
        listen_on(session);
    } else if (session->concluded && !err) {
        if (attempt->result.outcome.reason == REASON_SPEAKER_CHANGED)
            tell(session, &attempt->result);
        conclude(session, &attempt->result, NULL);
        return;
    } else if (session->has_news && !err) {
        tell(session, &(struct result){.outcome = session->news});
    }
    session->busy = false;
    session->appetite = session->next_appetite;
    if (!err)
        backlog_recycle(&session->backlog, &session->batch);
    if (err) {
        session->failure = *err;
        session->failed = true;
    }
    const bool full = session_is_full(session);
    if (is_due(session) || followed || session->ended || session->failed)
        dispatch(session);
    if (!full || session_is_full(session))
        return;
    session->heard_ms = clock_monotonic_ms();
    if (session->context && session->transport->drained)
        session->transport->drained(session->context);
}

static void add_piece(struct session *session, struct piece piece, const uint8_t *payload)
{
    if (session->ended || session->failed)
        return;
    struct error err;
    session->heard_ms = clock_monotonic_ms();
    if (!backlog_add(&session->backlog, piece, payload, &err))
        session_fail(session, &err);
    else if (is_due(session) && !session->transport->recorded)
        dispatch(session);
}

void session_audio(struct session *session, const uint8_t *payload, size_t size)
{
    const size_t samples = payload_samples(session->format, payload, size);
    add_piece(session, (struct piece){PIECE_AUDIO, (uint32_t)samples, (uint32_t)size}, payload);
}

void session_loss(struct session *session, size_t count, const uint8_t *next, size_t next_size)
{
    session->meter.lost += count;
    add_piece(session, (struct piece){PIECE_LOSS, (uint32_t)count, (uint32_t)next_size}, next);
}

void session_silence(struct session *session, size_t count)
{
    add_piece(session, (struct piece){PIECE_SILENCE, .samples = (uint32_t)count}, NULL);
}

void session_transcript(struct session *session, const char *text)
{
    if (*text)
        add_piece(session, (struct piece){PIECE_TEXT, .size = (uint32_t)strlen(text)},
                  (const uint8_t *)text);
}

void session_prefetch(const struct session *session)
{
    const struct buffer *pieces = &session->backlog.pieces;
    for (size_t ahead = 0; pieces->data && ahead < 256; ahead += 64)
        __builtin_prefetch(pieces->data + pieces->size + ahead, 1);
    __builtin_prefetch(&session->begun);
}

int64_t session_slack_ms(const struct session *session)
{
    /* The next piece may be about to arrive. */
    const size_t soon = session->backlog.samples + session->backlog.latest;
    return session->busy || soon >= session->appetite
               ? 0
               : (int64_t)(session->appetite - soon) / SAMPLES_PER_MS;
}

bool session_is_full(const struct session *session)
{
    return backlog_is_full(&session->backlog);
}

void session_begin(struct session *session, struct audio_format format)
{
    if (session->begun || session->ended || session->failed)
        return;
    session->begun = true;
    session->format = format;
    meter_set_codec(&session->meter, format.encoding);
    session->opened_ms = session->heard_ms = clock_monotonic_ms();
    timer_set(session->timer, session->daemon->config->stall_ms);
    if (!session->transport->recorded)
        dispatch(session);
}

void session_end(struct session *session)
{
    session->ended = true;
    dispatch(session);
}

void session_give_up(struct session *session, enum reason reason)
{
    if (session->ended)
        return;
    session->excuse = (struct outcome){.verdict = VERDICT_INCONCLUSIVE, .reason = reason};
    session->has_excuse = true;
    session_end(session);
}

void session_fail(struct session *session, const struct error *err)
{
    if (!session->failed)
        session->failure = *err;
    session->failed = true;
    dispatch(session);
}

void session_abandon(struct session *session)
{
    if (!session)
        return;
    session->context = NULL;
    session_fail(session, &(struct error){ERROR_CANCELLED, "the call was abandoned"});
}

/* By the clock, however slowly its audio comes. */
static int64_t longest_ms(const struct session *session)
{
    const struct policy *policy = &session->attempt.order.policy;
    return 2 * ((int64_t)policy->no_input_ms + policy->max_call_ms) +
           session->daemon->config->stall_ms;
}

/* The call's own timers count audio. This one is for audio that stops, or only trickles. */
static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct session *session = context;
    const int64_t now = clock_monotonic_ms(), stall_ms = session->daemon->config->stall_ms;
    if (session_is_full(session))
        session->heard_ms = now;
    if (!session->begun || now - session->heard_ms >= stall_ms ||
        now - session->opened_ms >= longest_ms(session))
        session_end(session);
    else
        timer_set(session->timer, session->heard_ms + stall_ms - now);
}

static void on_stop(struct resident *resident, enum stop_stage stage)
{
    if (stage != STOP_DRAIN)
        session_fail(OWNER(resident, struct session, resident),
                     stage == STOP_NOW ? &error_stopping : &error_revoked);
}

bool session_open(struct session **out, struct daemon *daemon, struct loop *loop,
                  const struct order *order, const struct transport *transport, void *context,
                  struct error *err)
{
    struct session *session = calloc(1, sizeof *session + order->mode->state_size);
    if (!session || !(session->timer = evtimer_new(loop_base(loop), on_timer, session))) {
        free(session);
        return FAIL_MEMORY(err);
    }
    if (!daemon_make_uuid(session->id, err) ||
        !meter_open(&session->meter, daemon, loop, order->mode, transport->name, err)) {
        event_free(session->timer);
        free(session);
        return false;
    }
    session->daemon = daemon;
    session->loop = loop;
    session->transport = transport;
    session->context = context;
    session->resident.stop = on_stop;
    session->resident.actor = session->attempt.order.grant.actor;
    session->format.encoding = ENCODING_ULAW; /* for a call that ends before it begins */
    session->attempt.daemon = daemon;
    session->attempt.order = *order;
    session->attempt.state = session->mode_state;
    session->opened_ms = session->heard_ms = clock_monotonic_ms();
    timer_set(session->timer,
              transport->audio_comes_later ? daemon->config->join_ms : daemon->config->stall_ms);
    loop_enter(loop, &session->resident);
    *out = session;
    return true;
}
