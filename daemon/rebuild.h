/* After a change of models, builds every voiceprint again from its stored takes, on a thread of its
 * own. Once watch lists are done, it uses at most a quarter of the workers' time while calls are in
 * progress. It keeps no record of its own: a voiceprint names its models, so a restart goes on with
 * those that are left. A call that needs one sooner builds it itself. */
#ifndef DAEMON_REBUILD_H
#define DAEMON_REBUILD_H

#include "daemon/daemon.h"

struct rebuild;

/* Both are for the main thread. Stop it before the store closes; that takes NULL. */
bool rebuild_start(struct rebuild **out, const struct daemon *daemon, struct error *err);
void rebuild_stop(struct rebuild *rebuild);

/* Voiceprints of all tenants. `left` may be a few seconds behind, and includes `failed`. */
struct rebuild_progress {
    size_t left, failed;
    bool listed; /* some members of watch lists may not have been tried yet */
};

/* Any thread may call. */
struct rebuild_progress rebuild_progress(const struct rebuild *rebuild);

/* In a job of the store: keeps a voiceprint that was built from the takes of `revision`, unless
 * they have been replaced or erased meanwhile. */
bool rebuild_commit(struct store_tx *tx, const struct daemon *daemon, struct speaker_id id,
                    int64_t revision, struct bytes voiceprint, struct error *err);

#endif
