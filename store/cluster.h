/* What a daemon does because it shares a PostgreSQL database with others: docs/cluster.md.
 *
 * One thread takes the database's pulse. While that fails the database is away: whatever waits for
 * it gives up, and nothing else tries it. The pulse also brings news of erasures. Another thread
 * wipes erased keys from the server's files, and looks after scratch tenants. */
#ifndef STORE_CLUSTER_H
#define STORE_CLUSTER_H

#include "store/tx.h"

struct cluster;

bool cluster_new(struct cluster **out, const struct store_server *server, struct error *err);

/* The start's own connection, which may find no schema yet. */
bool cluster_connect_first(struct cluster *cluster, struct db **out, struct error *err);

/* Once the schema is there, and the key is known. `model` is copied, for the threads' use. */
bool cluster_start(struct cluster *cluster, const struct store_tx *model, struct error *err);

/* Stop it before the writers, and free it after. Both take NULL. */
void cluster_stop(struct cluster *cluster);
void cluster_free(struct cluster *cluster);

/* The rest is for any thread. */

bool cluster_is_away(const struct cluster *cluster);

/* Gives `tx` a live connection, between transactions. A new one is given to `set_up`. */
bool cluster_connect(struct cluster *cluster, struct store_tx *tx,
                     bool (*set_up)(struct db *db, struct error *err), struct error *err);

/* The last statement of a transaction that erases. */
bool cluster_count_erasure(struct db *db, struct error *err);

#endif
