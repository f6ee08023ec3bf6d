/* Tickets, which let audio with no credentials of its own join an authenticated order. They also
 * carry the call's events back to whoever ordered it, on whichever loop. Any thread may call.
 *
 *     issued ── redeem ──▶ in a call ── close ──▶ closed ── result handed out, or expired ──▶ gone
 *        └──────────────── expired ─────────────────▲
 */
#ifndef DAEMON_TICKETS_H
#define DAEMON_TICKETS_H

#include "daemon/leg.h"

struct tickets;
struct ticket;
struct watcher;

/* At most `limit` tickets wait for audio, each for `life_ms`. */
bool tickets_new(struct tickets **out, unsigned limit, unsigned life_ms, struct error *err);
void tickets_free(struct tickets *tickets);
void tickets_set_limit(struct tickets *tickets, unsigned limit);

/* Call about once a second. */
void tickets_expire(struct tickets *tickets);

/* Ends the tickets of a revoked token that wait for audio. */
void tickets_revoke(struct tickets *tickets, const char *actor);

/* Ends the tickets that wait for audio, and issues no more. */
void tickets_stop(struct tickets *tickets);

/* Ends the waiting tickets of speakers who were erased, and wipes their words from results. */
void tickets_forget(struct tickets *tickets, const struct store_erased *who, size_t count);

bool tickets_issue(struct tickets *tickets, const struct order *order, char id[UUID_TEXT_SIZE],
                   struct error *err);

/* Succeeds once for each ticket. The caller must close what it gets. */
bool tickets_redeem(struct tickets *tickets, const char *id, struct ticket **out,
                    struct order *order, struct error *err);
void ticket_dtmf(struct ticket *ticket, char key);
/* It replaces any news that no watcher has been told yet. */
void ticket_news(struct ticket *ticket, const struct result *news);

/* Keeps more of a transcript for the call of an open ticket, whose worker takes it all away. */
bool tickets_add_transcript(struct tickets *tickets, const char *id,
                            const struct store_grant *grant, const char *text, struct error *err);
struct transcript tickets_take_transcript(struct tickets *tickets, const char *id);

/* Exactly one of `result` and `err` is NULL. */
void ticket_close(struct ticket *ticket, const struct result *result, const struct error *err);

/* From a loop. One at a time may watch a ticket, with a token that could have ordered it. */
bool tickets_watch(struct watcher **out, struct tickets *tickets, const char *id,
                   const struct store_grant *grant, struct loop *loop,
                   const struct observer *observer, void *context, struct error *err);

/* If no audio has joined yet, none will: the ticket ends with an error. */
void watcher_stop_waiting(struct watcher *watcher);

/* From the watcher's loop. Takes NULL. */
void watcher_cancel(struct watcher *watcher);

#endif
