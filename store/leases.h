/* A scratch tenant belongs to the daemon that made it, which renews a lease on it. Where daemons
 * share a database, that is how one tells another's live tenant from one that a crash left. */
#ifndef STORE_LEASES_H
#define STORE_LEASES_H

#include "store/tx.h"

/* In the job that makes the tenant a scratch one. */
bool leases_take(struct store_tx *tx, const char *tenant, struct error *err);

/* These two are for a connection that is in no transaction. The second waits for jobs. */
bool leases_renew(struct store_tx *tx, struct error *err);
bool leases_erase_lapsed(struct store_tx *tx, struct error *err);

#endif
