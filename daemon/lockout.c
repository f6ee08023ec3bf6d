#include "daemon/lockout.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    DAY_MS = 24 * 3600 * 1000,
    MOST_DOUBLINGS = 30,
    LONGEST_HOLD_MS = 300000, /* so that one which is never given back soon stops mattering */
};

enum change { CHANGE_NOTHING, CHANGE_HOLD, CHANGE_FAIL, CHANGE_PASS };

/* ---- The rules ---- */

/* Failures are forgiven no faster than the longest lock would allow tries, so waiting gains an
 * attacker nothing. */
static struct store_lockout aged(struct store_lockout row, const struct config *config, int64_t now)
{
    const int64_t period = config->lockout_max_ms > DAY_MS ? config->lockout_max_ms : DAY_MS;
    const int64_t forgiven = now > row.until_ms ? (now - row.until_ms) / period : 0;
    row.failures -= forgiven < row.failures ? (unsigned)forgiven : row.failures;
    row.until_ms += forgiven * period;
    if (now >= row.held_until_ms)
        row.held = 0;
    return row;
}

static bool is_locked(const struct store_lockout *row, const struct config *config, int64_t now)
{
    return config->lockout_failures && row->failures >= config->lockout_failures &&
           now < row->until_ms;
}

/* After a lock, tries come one at a time. */
static bool has_room(const struct store_lockout *row, const struct config *config, int64_t now)
{
    return !is_locked(row, config, now) &&
           (row->held == 0 || row->failures + row->held < config->lockout_failures);
}

static int64_t lock_ms(const struct config *config, unsigned failures)
{
    if (failures < config->lockout_failures)
        return 0;
    const unsigned extra = failures - config->lockout_failures;
    const int64_t ms = (int64_t)config->lockout_ms
                       << (extra < MOST_DOUBLINGS ? extra : MOST_DOUBLINGS);
    return ms < config->lockout_max_ms ? ms : config->lockout_max_ms;
}

struct store_lockout lockout_now(struct store_lockout stored, const struct config *config)
{
    const int64_t now = clock_unix_ms();
    struct store_lockout row = aged(stored, config, now);
    if (!is_locked(&row, config, now))
        row.until_ms = 0;
    return row;
}

/* ---- Attempts ---- */

static bool is_guarded(const struct attempt *attempt)
{
    const struct order *order = &attempt->order;
    return order->mode->ask != ASK_NOTHING && order->mode != &mode_automatic_take &&
           attempt->try.stage != TRY_OVER &&
           (attempt->daemon->config->lockout_failures || attempt->try.stage == TRY_HELD);
}

bool lockout_refused(const struct attempt *attempt)
{
    return attempt->result.outcome.reason == REASON_LOCKED;
}

/* A scratch tenant does all the same work, and is never turned away. */
static bool turn_away(struct attempt *attempt, const struct store_lockout *row, int64_t now)
{
    const struct config *config = attempt->daemon->config;
    if (has_room(row, config, now) || attempt->order.grant.scratch)
        return false;
    attempt->result = (struct result){.outcome = {VERDICT_REJECT, REASON_LOCKED}};
    attempt->result.locked_until_ms = is_locked(row, config, now) ? row->until_ms : 0;
    attempt->try.next = TRY_OVER;
    return true;
}

static bool audit_lock(const struct attempt *attempt, const struct store_lockout *row, int64_t now,
                       struct store_tx *tx, struct error *err)
{
    char detail[64];
    snprintf(detail, sizeof detail, "for %" PRId64 " s, after %u failures",
             (row->until_ms - now) / 1000, row->failures);
    const struct store_audit act = {order_speaker(&attempt->order), "lock", "vivd",
                                    .detail = detail};
    return store_add_audit(tx, &act, err);
}

/* Gives back the attempt's hold, if it has one, and makes the change. */
static bool apply(struct attempt *attempt, enum change change, struct store_tx *tx,
                  struct error *err)
{
    const struct config *config = attempt->daemon->config;
    const int64_t now = clock_unix_ms();
    /* A call that outlasts its hold needs a free try again, or slow ones could pile up. */
    const bool holds = attempt->try.stage == TRY_HELD && now < attempt->try.held_until_ms;
    const bool is_admitted = holds || attempt->try.stage == TRY_SPENT;
    struct store_lockout before, row;
    for (bool done = false; !done;) {
        if (!store_get_lockout(tx, order_speaker(&attempt->order), &before, err))
            return false;
        row = aged(before, config, now);
        if (!is_admitted && turn_away(attempt, &row, now))
            return true;
        row.held -= holds && row.held > 0;
        if (change == CHANGE_HOLD) {
            row.held++;
            row.held_until_ms = attempt->try.held_until_ms = now + LONGEST_HOLD_MS;
        } else if (change == CHANGE_FAIL) {
            row.until_ms = now + lock_ms(config, ++row.failures);
        } else if (change == CHANGE_PASS) {
            row.failures = 0;
        }
        if (!store_swap_lockout(tx, &before, &row, &done, err))
            return false;
    }
    const bool locked = is_locked(&row, config, now) && !attempt->order.grant.scratch;
    attempt->result.locked_until_ms = locked ? row.until_ms : 0;
    return !locked || change != CHANGE_FAIL || audit_lock(attempt, &row, now, tx, err);
}

bool lockout_check(struct attempt *attempt, struct error *err)
{
    if (!is_guarded(attempt))
        return true;
    const int64_t now = clock_unix_ms();
    struct store_tx *tx = NULL;
    struct store_lockout row;
    const bool ok = store_read_begin(&tx, attempt->daemon->crew.store, err) &&
                    store_get_lockout(tx, order_speaker(&attempt->order), &row, err);
    store_read_end(tx);
    if (ok) {
        row = aged(row, attempt->daemon->config, now);
        turn_away(attempt, &row, now);
    }
    return ok;
}

static enum exposure exposure(const struct attempt *attempt)
{
    return attempt->call ? call_exposure(attempt->call) : EXPOSURE_NONE;
}

bool lockout_is_due(struct attempt *attempt, bool telling)
{
    const enum try_stage needed = telling                              ? TRY_SPENT
                                  : exposure(attempt) != EXPOSURE_NONE ? TRY_HELD
                                                                       : TRY_UNSEEN;
    if (needed <= attempt->try.stage || !is_guarded(attempt))
        return false;
    attempt->try.next = needed;
    return true;
}

bool lockout_advance(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    return apply(attempt, attempt->try.next == TRY_HELD ? CHANGE_HOLD : CHANGE_FAIL, tx, err);
}

static bool end_try(struct attempt *attempt, enum change change, struct store_tx *tx,
                    struct error *err)
{
    if (!is_guarded(attempt) || lockout_refused(attempt))
        return true;
    attempt->try.next = TRY_OVER;
    if (attempt->try.stage == TRY_SPENT && change == CHANGE_FAIL)
        change = CHANGE_NOTHING; /* it has been counted */
    return (change == CHANGE_NOTHING && attempt->try.stage != TRY_HELD) ||
           apply(attempt, change, tx, err);
}

/* A call that was weighed and then spoilt, as with a shout, shows no score. But it has shown that
 * it wasn't accepted at first. An answer shows nothing until the last. */
bool lockout_settle(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    const struct outcome *outcome = &attempt->result.outcome;
    const bool told =
        outcome->verdict == VERDICT_REJECT || outcome->scored ||
        (exposure(attempt) == EXPOSURE_WEIGHED && attempt->order.mode->ask != ASK_ANSWER);
    return end_try(attempt,
                   outcome->verdict == VERDICT_ACCEPT ? CHANGE_PASS
                   : told                             ? CHANGE_FAIL
                                                      : CHANGE_NOTHING,
                   tx, err);
}

bool lockout_abandon(struct attempt *attempt, enum error_code cause, struct store_tx *tx,
                     struct error *err)
{
    const bool theirs =
        cause == ERROR_CANCELLED || cause == ERROR_DEADLINE || cause == ERROR_INVALID;
    attempt->result.outcome = (struct outcome){0}; /* whatever it was, it is never told */
    return end_try(attempt,
                   theirs && exposure(attempt) != EXPOSURE_NONE ? CHANGE_FAIL : CHANGE_NOTHING, tx,
                   err);
}

void lockout_confirm(struct attempt *attempt, bool committed)
{
    if (committed)
        attempt->try.stage = attempt->try.next;
    attempt->try.next = attempt->try.stage;
}
