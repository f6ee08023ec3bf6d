/* The sketches of groups, in memory for searching. They hold no names. Each search checks its group
 * against the store's revision, and reads only the seats that have changed. This daemon's own
 * changes, erasures among them, are applied before they are acknowledged. Over the budget, the
 * groups that were searched longest ago are dropped. Any thread but a loop may call. */
#ifndef DAEMON_ROSTERS_H
#define DAEMON_ROSTERS_H

#include "call/ranking.h"
#include "daemon/daemon.h"
#include "daemon/sightings.h"

struct rosters;

/* For the main thread. It starts a worker on reading the groups that fit. Free it only after the
 * workers and the store; that takes NULL. */
bool rosters_new(struct rosters **out, const struct daemon *daemon, struct error *err);
void rosters_free(struct rosters *rosters);

/* ERROR_PRECONDITION if the model set can't search groups. */
bool rosters_check(const struct rosters *rosters, struct error *err);

/* Brings a group into memory, so that it follows the changes to come. */
bool rosters_load(struct rosters *rosters, struct store_tx *tx, const struct store_group *group,
                  struct error *err);

/* Gives up to `limit` candidates from a group that was read in `tx`. It is ERROR_ABORTED if the
 * group has changed since `tx` began: try again in a new one. */
bool rosters_search(struct sightings *out, struct rosters *rosters, struct store_tx *tx,
                    const struct store_group *group, const struct embedding *voice, size_t limit,
                    struct error *err);

/* A flag for noting that a tenant has had a watch list. A few tenants may share one. */
atomic_bool *rosters_hint(struct rosters *rosters, const char *tenant);

#endif
