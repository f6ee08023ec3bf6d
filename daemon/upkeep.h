/* Forgetting: what has outlived its time in the store, hourly and on a thread of its own, and what
 * the daemon's memory holds of a speaker who is erased. For the main thread. */
#ifndef DAEMON_UPKEEP_H
#define DAEMON_UPKEEP_H

#include "daemon/daemon.h"

struct upkeep;

bool upkeep_start(struct upkeep **out, const struct daemon *daemon, struct error *err);

/* Stop it before the store is closed, and free it after. Both take NULL. */
void upkeep_stop(struct upkeep *upkeep);
void upkeep_free(struct upkeep *upkeep);

#endif
