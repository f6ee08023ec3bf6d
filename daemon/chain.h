/* One verification over several steps, each of them a call of its own on any transport.
 *
 *     free speech
 *        │ unsure; to the first of these that the speaker has
 *        ▼
 *     phrase ── unsure or replay ──▶ digits ── unsure ──▶ question ─▶ … ─▶ question
 *        └───── unsure, and no digit voiceprint ───────────▲                  │ passed, and
 *                                                                             ▼ no voiceprint
 *                                                                      enrolment take
 *
 * It may start at any of the four. It only moves right, except that a step which could not be
 * judged is asked again, CHAIN_REPEATS times in all. So the number of steps is bounded. */
#ifndef DAEMON_CHAIN_H
#define DAEMON_CHAIN_H

#include "daemon/mode.h"

enum { CHAIN_REPEATS = 2 };

/* Draws the first step of an order's verification. ASK_NOTHING leaves the choice to what the
 * speaker has. No loop may call. */
bool chain_begin(struct pending *out, const struct order *order, enum ask ask,
                 const struct daemon *daemon, struct store_tx *tx, struct error *err);

/* In a job: gives a step its id, and stores it for whichever daemon hears the reply. */
bool chain_issue(struct pending *pending, const struct order *order, const struct daemon *daemon,
                 struct store_tx *tx, struct error *err);

/* In a job of its own, before the reply is heard: uses a stored step up. */
bool chain_redeem(struct pending *out, const struct store_grant *grant, const char *step,
                  struct store_tx *tx, struct error *err);

/* Makes the order for a step's reply. `speaker` may be empty. Any thread may call. */
bool chain_resume(struct order *out, const struct daemon *daemon, const struct store_grant *grant,
                  const struct pending *pending, const char *speaker, struct error *err);

/* The questions that the chain began on: ERROR_ABORTED if there are others now. Free them whether
 * or not this succeeds. No loop may call. */
bool chain_read_questions(struct store_questions *out, struct chain_state *chain,
                          const struct order *order, struct store_tx *tx, struct error *err);

/* The rest is for a mode's `commit`. Each may put the next step in the result. */

bool chain_ask(struct attempt *attempt, enum ask ask, struct store_tx *tx, struct error *err);

/* Asks for the same kind of reply, if that could help and a repeat is left. */
bool chain_repeat(struct attempt *attempt, struct store_tx *tx, struct error *err);

/* Goes on from a voice that was not accepted. */
bool chain_after_voice(struct attempt *attempt, struct store_tx *tx, struct error *err);

#endif
