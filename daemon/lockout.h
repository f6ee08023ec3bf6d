/* Counts each speaker's failed tries, and locks them out. docs/lockout.md has the rules.
 *
 *     unseen ── speech ──▶ held ── a score is to be told ──▶ spent
 *        └───────────────────┴──────────── the end ────────────┴──▶ over
 *
 * When a live call ends tells its caller how it is going. So it holds one of the speaker's tries
 * from its first speech, and calls in parallel can't have more tries than are left. A recording
 * that is judged in one piece needs no hold, and if it is accepted, no write.
 *
 * Whoever has the attempt may call. Enrolments pass straight through. */
#ifndef DAEMON_LOCKOUT_H
#define DAEMON_LOCKOUT_H

#include "daemon/mode.h"
#include "store/lockouts.h"

/* Whether the attempt has been turned away. Its result then says only that, and the call is over.
 * The next three can do that. */
bool lockout_refused(const struct attempt *attempt);

/* On a worker, before the call starts. */
bool lockout_check(struct attempt *attempt, struct error *err);

/* On the store's thread, if lockout_is_due(). */
bool lockout_advance(struct attempt *attempt, struct store_tx *tx, struct error *err);

/* On the store's thread, once the outcome is final. */
bool lockout_settle(struct attempt *attempt, struct store_tx *tx, struct error *err);

/* On a worker, for a call that goes on: whether the store must hear of it before the caller does
 * of anything. `telling` if that would be a score. */
bool lockout_is_due(struct attempt *attempt, bool telling);

/* On the store's thread, for a call that ends in an error. */
bool lockout_abandon(struct attempt *attempt, enum error_code cause, struct store_tx *tx,
                     struct error *err);

/* After each job. One that failed has left the store as it was. */
void lockout_confirm(struct attempt *attempt, bool committed);

/* A speaker's numbers as they stand now, for any thread: old failures forgiven, lapsed holds gone,
 * and `until_ms` zero unless they are locked. */
struct store_lockout lockout_now(struct store_lockout stored, const struct config *config);

#endif
