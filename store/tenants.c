#include "base/clock.h"
#include "store/leases.h"
#include "store/tokens.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

bool store_check_name(const char *name, struct error *err)
{
    const size_t size = strnlen(name, STORE_NAME_SIZE);
    if (size == 0)
        return FAIL(err, ERROR_INVALID, "the name is empty");
    if (size == STORE_NAME_SIZE)
        return FAIL(err, ERROR_INVALID, "the name is longer than %d bytes", STORE_NAME_SIZE - 1);
    if (name[0] == ' ' || name[size - 1] == ' ')
        return FAIL(err, ERROR_INVALID, "the name starts or ends with a space");
    for (size_t at = 0; at < size;) {
        int32_t point = 0;
        const utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)name + at, (utf8proc_ssize_t)(size - at), &point);
        if (length < 0)
            return FAIL(err, ERROR_INVALID, "the name isn't UTF-8");
        if (utf8proc_category(point) == UTF8PROC_CATEGORY_CC)
            return FAIL(err, ERROR_INVALID, "the name holds a control character");
        at += (size_t)length;
    }
    return true;
}

bool tenants_unknown(const char *tenant, struct error *err)
{
    return FAIL(err, ERROR_NOT_FOUND, "no tenant \"%s\"", tenant);
}

bool tenants_explain(const char *tenant, struct error *err)
{
    return err->code == ERROR_NOT_FOUND && tenants_unknown(tenant, err);
}

bool store_add_tenant(struct store_tx *tx, const char *tenant, bool scratch, struct error *err)
{
    if (!store_check_name(tenant, err) ||
        !db_run(tx->db, "INSERT INTO tenants VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
                ARGS(TEXT(tenant), INT(scratch), INT(clock_unix_ms())), err))
        return false;
    return (db_changes(tx->db) ||
            FAIL(err, ERROR_EXISTS, "tenant \"%s\" already exists", tenant)) &&
           (!scratch || leases_take(tx, tenant, err));
}

bool store_erase_tenant(struct store_tx *tx, const char *tenant, struct error *err)
{
    tx->erases = true;
    /* Groups first, or each speaker's going would stamp a group that may be half gone. */
    if (!db_run(tx->db, "DELETE FROM speaker_groups WHERE tenant = ?1", ARGS(TEXT(tenant)), err) ||
        !db_run(tx->db, "DELETE FROM tenants WHERE name = ?1", ARGS(TEXT(tenant)), err))
        return false;
    return (db_changes(tx->db) || tenants_unknown(tenant, err)) && tokens_count_revocation(tx, err);
}

bool store_list_tenants(struct store_tx *tx, const char *after, struct store_tenant *out,
                        size_t limit, size_t *count, struct error *err)
{
    struct db *db = tx->db;
    bool ok = db_run(
        db, "SELECT name, scratch, created_ms FROM tenants WHERE name > ?1 ORDER BY name LIMIT ?2",
        ARGS(TEXT(after), INT(limit)), err);
    for (*count = 0; ok && db_has_row(db); ok = db_next(db, err)) {
        out[*count] = (struct store_tenant){.scratch = db_int(db, 1), .created_ms = db_int(db, 2)};
        snprintf(out[(*count)++].name, STORE_NAME_SIZE, "%s", db_text(db, 0));
    }
    return ok;
}

/* What the last daemon left. Where there are several, these are left to lapse instead. */
static bool clear_remains(struct store_tx *tx, struct error *err)
{
    if (!db_run(tx->db, "DELETE FROM tenants WHERE scratch = 1", NULL, err))
        return false;
    tx->erases = db_changes(tx->db) > 0;
    return lockouts_start(tx, err);
}

bool tenants_start(struct store_tx *tx, void *token_path, struct error *err)
{
    return (db_is_shared(tx->db) || clear_remains(tx, err)) &&
           (store_add_tenant(tx, STORE_DEFAULT_TENANT, false, err) || err->code == ERROR_EXISTS) &&
           tokens_keep_file(tx, token_path, err);
}
