/* Watch lists: the voice of every scored verification, in any mode, is searched for in its
 * tenant's. A match is audited and told to the IVR. Unless the list only reports, that
 * verification can no longer end in an accept: where it would, it ends as a close call does.
 *
 * A worker searches only for tenants that this daemon has seen with a watch list, so the others add
 * nothing to their calls but one lookup in the commit. That lookup finds a list that another daemon
 * or an earlier run has made. */
#ifndef DAEMON_WATCH_H
#define DAEMON_WATCH_H

#include "daemon/mode.h"

/* Outside a scratch tenant, only an admin may read, search or change a watch list. Any thread may
 * call. */
bool group_authorise(const struct store_group *group, const struct store_grant *grant,
                     struct error *err);

/* On a worker: before the mode's `start`, and once the call's outcome is in the result. */
bool watch_prepare(struct attempt *attempt, struct error *err);
bool watch_search(struct attempt *attempt, struct error *err);

/* On the store's thread, after the mode has settled the outcome. It audits each match, and the
 * speaker that an identification found, with a copy of the call's row. If it sets
 * `sightings.held`, the mode's `commit` must not run. */
bool watch_settle(struct attempt *attempt, struct store_audit row, struct store_tx *tx,
                  struct error *err);

#endif
