#include "daemon/session_jobs.h"

#include "daemon/lockout.h"
#include "daemon/watch.h"
#include "store/privacy.h"
#include "store/tokens.h"

static struct store_audit audit_row(const struct session *session)
{
    return (struct store_audit){
        .speaker = order_speaker(&session->attempt.order),
        .action = session->attempt.order.mode->action,
        .actor = session->attempt.order.grant.actor,
        .detail = *session->attempt.order.group ? session->attempt.order.group : NULL,
        .call_id = session->id,
        .transport = session->transport->name,
        .model_id = models_id(session->daemon->models)};
}

static bool audit_result(const struct session *session, struct store_tx *tx, struct error *err)
{
    const struct outcome *outcome = &session->attempt.result.outcome;
    struct store_audit row = audit_row(session);
    row.verdict = verdict_name(outcome->verdict);
    row.reason = reason_name(outcome->reason);
    row.scored = outcome->scored;
    row.score = outcome->score;
    row.speech_ms = outcome->speech_ms;
    return store_add_audit(tx, &row, err) &&
           (outcome->verdict != VERDICT_ACCEPT || store_note_use(tx, row.speaker, err));
}

static bool commit_result(struct job *job, struct store_tx *tx, struct error *err)
{
    struct session *session = OWNER(job, struct session, job);
    struct attempt *attempt = &session->attempt;
    const struct mode *mode = attempt->order.mode;
    if (!store_check_grant(tx, &attempt->order.grant, err) ||
        (!lockout_refused(attempt) && mode->settle && !mode->settle(attempt, tx, err)) ||
        !watch_settle(attempt, audit_row(session), tx, err) || !lockout_settle(attempt, tx, err) ||
        !audit_result(session, tx, err) ||
        (!lockout_refused(attempt) && !attempt->result.sightings.held && mode->commit &&
         !mode->commit(attempt, tx, err)))
        return false;
    if (attempt->result.locked_until_ms)
        attempt->result.next = (struct step){0};
    return true;
}

static bool commit_try(struct job *job, struct store_tx *tx, struct error *err)
{
    struct session *session = OWNER(job, struct session, job);
    if ((session->has_news && !store_check_grant(tx, &session->attempt.order.grant, err)) ||
        !lockout_advance(&session->attempt, tx, err))
        return false;
    session->concluded = lockout_refused(&session->attempt);
    return !session->concluded || audit_result(session, tx, err);
}

bool session_commit_failure(struct job *job, struct store_tx *tx, struct error *err)
{
    struct session *session = OWNER(job, struct session, job);
    struct store_audit row = audit_row(session);
    row.verdict = verdict_name(VERDICT_INCONCLUSIVE);
    row.reason = session->failure_reason;
    return store_add_audit(tx, &row, err) &&
           lockout_abandon(&session->attempt, session->failure.code, tx, err);
}

bool session_is_followed(const struct session *session)
{
    return session->has_news && session->news.verdict == VERDICT_ACCEPT;
}

static bool wrap_up(struct session *session, struct error *err)
{
    struct attempt *attempt = &session->attempt;
    const struct mode *mode = attempt->order.mode;
    session->concluded = true;
    session->job.commit = commit_result;
    return watch_search(attempt, err) && (!mode->conclude || mode->conclude(attempt, err));
}

bool session_take_detour(struct job *job, struct error *err)
{
    struct session *session = OWNER(job, struct session, job);
    return detour_take(&session->detour, session->daemon, &session->attempt, err) &&
           wrap_up(session, err);
}

static bool hear_batch(struct job *job, struct error *err)
{
    struct session *session = OWNER(job, struct session, job);
    struct attempt *attempt = &session->attempt;
    const struct mode *mode = attempt->order.mode;
    job->commit = NULL;
    if (!attempt->call && !lockout_check(attempt, err))
        return false;
    if (lockout_refused(attempt)) {
        session->concluded = true;
        job->commit = commit_result;
        return true;
    }
    if ((!attempt->call &&
         (!watch_prepare(attempt, err) || !mode->start(attempt, session->format, err))) ||
        !dictation_collect(attempt, err) || !backlog_play(&session->batch, attempt, err) ||
        (session->last_batch && !session->has_excuse && !call_finish(attempt->call, err)))
        return false;
    session->next_appetite = call_appetite(attempt->call);
    session->has_news = call_news(&session->news, attempt->call);
    const struct outcome *outcome =
        session_is_followed(session) ? &session->news : call_outcome(attempt->call);
    if (!outcome && session->last_batch && session->has_excuse)
        outcome = &session->excuse;
    const bool telling = session->has_news && session->news.scored && session->transport->news;
    if (!outcome && lockout_is_due(attempt, telling))
        job->commit = commit_try;
    if (!outcome)
        return !session->last_batch || FAIL(err, ERROR_INTERNAL, "the call ended with no outcome");
    attempt->result.outcome = *outcome;
    job->unhurried = false;
    return detour_plan(&session->detour, session->daemon, attempt, err) &&
           (session->detour.due || wrap_up(session, err));
}

bool session_work(struct job *job, struct error *err)
{
    struct meter *meter = &OWNER(job, struct session, job)->meter;
    meter_start_work(meter);
    const bool ok = hear_batch(job, err);
    meter_stop_work(meter);
    return ok;
}
