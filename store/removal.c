#include "store/removal.h"

#include "store/leases.h"

struct emptying {
    const char *tenant;
    bool more;
};

bool store_close_tenant(struct store_tx *tx, const char *tenant, struct error *err)
{
    struct db *db = tx->db;
    return db_run(db, "UPDATE tenants SET scratch = 1 WHERE name = ?1", ARGS(TEXT(tenant)), err) &&
           (db_changes(db) || tenants_unknown(tenant, err)) && leases_take(tx, tenant, err) &&
           db_run(db, "DELETE FROM tokens WHERE tenant = ?1", ARGS(TEXT(tenant)), err) &&
           tokens_count_revocation(tx, err);
}

static bool delete_batch(struct store_tx *tx, void *context, struct error *err)
{
    struct emptying *emptying = context;
    struct db *db = tx->db;
    if (!db_run(db,
                "DELETE FROM speakers WHERE id IN"
                " (SELECT id FROM speakers WHERE tenant = ?1 LIMIT ?2)",
                ARGS(TEXT(emptying->tenant), INT(STORE_SPEAKER_BATCH)), err) ||
        (db_changes(db) == 0 &&
         !db_run(db,
                 "DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE tenant = ?1 LIMIT ?2)",
                 ARGS(TEXT(emptying->tenant), INT(STORE_AUDIT_BATCH)), err)))
        return false;
    emptying->more = db_changes(db) > 0;
    return true;
}

bool store_empty_tenant(struct store *store, const char *tenant, struct error *err)
{
    for (struct emptying emptying = {tenant, true}; emptying.more;)
        if (!store_write_wait(store, delete_batch, &emptying, err))
            return false;
    return true;
}
