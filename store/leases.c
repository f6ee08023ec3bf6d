#include "store/leases.h"

#include "base/clock.h"
#include "store/removal.h"

#include <stdio.h>

enum { RENEW_MS = 60000, LAPSE_MS = 10 * RENEW_MS };

bool leases_take(struct store_tx *tx, const char *tenant, struct error *err)
{
    return db_run(tx->db,
                  "INSERT INTO leases VALUES (?1, ?2, ?3)"
                  " ON CONFLICT (tenant) DO UPDATE SET holder = ?2, renewed_ms = ?3",
                  ARGS(TEXT(tenant), INT(tx->daemon), INT(clock_unix_ms())), err);
}

bool leases_renew(struct store_tx *tx, struct error *err)
{
    const int64_t now_ms = clock_unix_ms();
    return db_run(tx->db, "UPDATE leases SET renewed_ms = ?2 WHERE holder = ?1 AND renewed_ms < ?3",
                  ARGS(INT(tx->daemon), INT(now_ms), INT(now_ms - RENEW_MS)), err);
}

static bool erase(struct store_tx *tx, void *tenant, struct error *err)
{
    return store_erase_tenant(tx, tenant, err);
}

/* The lease goes to nobody, so that one daemon does the erasing, and another if that one dies. */
bool leases_erase_lapsed(struct store_tx *tx, struct error *err)
{
    const int64_t now_ms = clock_unix_ms();
    char tenant[STORE_NAME_SIZE];
    if (!db_run(tx->db,
                "UPDATE leases SET holder = 0, renewed_ms = ?1 WHERE renewed_ms < ?2 AND tenant ="
                " (SELECT min(tenant) FROM leases WHERE renewed_ms < ?2) RETURNING tenant",
                ARGS(INT(now_ms), INT(now_ms - LAPSE_MS)), err))
        return false;
    if (!db_has_row(tx->db))
        return true;
    snprintf(tenant, sizeof tenant, "%s", db_text(tx->db, 0));
    return db_next(tx->db, err) && store_empty_tenant(tx->store, tenant, err) &&
           store_write_wait(tx->store, erase, tenant, err);
}
