/* The tokens that are in use: what each may do, and how fast it is asking. Any thread may call,
 * unless a function says otherwise. */
#ifndef DAEMON_BEARERS_H
#define DAEMON_BEARERS_H

#include "daemon/daemon.h"

extern const struct error error_revoked;

bool bearers_new(struct bearers **out, struct error *err);
void bearers_free(struct bearers *bearers);

/* Finds what a token may do, and counts one request against its rate. It reads the store, so no
 * loop may call it. */
bool bearers_authenticate(const struct daemon *daemon, const char *token, struct store_grant *out,
                          struct error *err);

/* The same from memory, for a loop. `*known` is false if the store has to be asked. The token may
 * have just been revoked through another daemon, so call store_check_grant() before acting. */
bool bearers_recall(const struct daemon *daemon, const char *token, struct store_grant *out,
                    bool *known, struct error *err);

/* From a job that removes a token: has the store asked until the next review has surely come. */
void bearers_doubt(const struct daemon *daemon);

/* Ends the calls and tickets of tokens that have been revoked, through any daemon. For the main
 * thread, about once a second. */
void bearers_review(const struct daemon *daemon);

#endif
