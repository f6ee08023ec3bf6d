/* Groups themselves. members.c has their seats. */
#include "store/groups.h"

#include "store/vault.h"

#include <stdio.h>

#define SELECT_GROUPS                                                                              \
    "SELECT name, watch, false_match_rate, id, revision, seats FROM speaker_groups"

static void read_group(struct store_group *out, const struct db *db)
{
    *out = (struct store_group){.watch = (enum store_watch)db_int(db, 1),
                                .false_match_rate = db_column(db, 2).real,
                                .id = db_int(db, 3),
                                .revision = db_int(db, 4),
                                .seats = (size_t)db_int(db, 5)};
    snprintf(out->name, sizeof out->name, "%s", db_text(db, 0));
}

static bool unknown(const char *name, struct error *err)
{
    return FAIL(err, ERROR_NOT_FOUND, "unknown group \"%.128s\"", name);
}

static bool check_limits(struct store_tx *tx, const char *tenant, struct error *err)
{
    if (!db_run(tx->db,
                "SELECT count(*), count(nullif(watch, 0)) FROM speaker_groups WHERE tenant = ?1",
                ARGS(TEXT(tenant)), err))
        return false;
    return (db_int(tx->db, 0) <= STORE_MAX_GROUPS && db_int(tx->db, 1) <= STORE_MAX_WATCH_LISTS) ||
           FAIL(err, ERROR_PRECONDITION, "a tenant may have %d groups, and %d of them watch lists",
                STORE_MAX_GROUPS, STORE_MAX_WATCH_LISTS);
}

bool store_put_group(struct store_tx *tx, const char *tenant, const struct store_group *group,
                     struct error *err)
{
    int64_t id = 0;
    return store_check_name(group->name, err) && vault_new_revision(&id, err) &&
           (db_run(tx->db,
                   "INSERT INTO speaker_groups (id, tenant, name, watch, false_match_rate)"
                   " VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (tenant, name) DO UPDATE"
                   " SET watch = excluded.watch, false_match_rate = excluded.false_match_rate",
                   ARGS(INT(id), TEXT(tenant), TEXT(group->name), INT(group->watch),
                        REAL(group->false_match_rate)),
                   err) ||
            tenants_explain(tenant, err)) &&
           check_limits(tx, tenant, err);
}

bool store_erase_group(struct store_tx *tx, const char *tenant, const char *name, struct error *err)
{
    tx->notifies = true;
    return db_run(tx->db, "DELETE FROM speaker_groups WHERE tenant = ?1 AND name = ?2",
                  ARGS(TEXT(tenant), TEXT(name)), err) &&
           (db_changes(tx->db) || unknown(name, err));
}

static bool read_one(struct store_group *out, const struct db *db, const char *name,
                     struct error *err)
{
    if (!db_has_row(db))
        return unknown(name, err);
    read_group(out, db);
    return true;
}

bool store_get_group(struct store_tx *tx, const char *tenant, const char *name,
                     struct store_group *out, struct error *err)
{
    return db_run(tx->db, SELECT_GROUPS " WHERE tenant = ?1 AND name = ?2",
                  ARGS(TEXT(tenant), TEXT(name)), err) &&
           read_one(out, tx->db, name, err);
}

bool store_get_group_from(struct store_tx *tx, int64_t id, struct store_group *out,
                          struct error *err)
{
    return db_run(tx->db, SELECT_GROUPS " WHERE id >= ?1 ORDER BY id LIMIT 1", ARGS(INT(id)),
                  err) &&
           read_one(out, tx->db, "", err);
}

static bool list(struct store_tx *tx, const char *sql, const char *tenant, struct store_group *out,
                 size_t limit, size_t *count, struct error *err)
{
    bool ok = db_run(tx->db, sql, ARGS(TEXT(tenant), INT(limit)), err);
    for (*count = 0; ok && db_has_row(tx->db); ok = db_next(tx->db, err))
        read_group(&out[(*count)++], tx->db);
    return ok;
}

bool store_list_groups(struct store_tx *tx, const char *tenant,
                       struct store_group out[STORE_MAX_GROUPS], size_t *count, struct error *err)
{
    return list(tx, SELECT_GROUPS " WHERE tenant = ?1 ORDER BY name LIMIT ?2", tenant, out,
                STORE_MAX_GROUPS, count, err);
}

bool store_list_watch_lists(struct store_tx *tx, const char *tenant,
                            struct store_group out[STORE_MAX_WATCH_LISTS], size_t *count,
                            struct error *err)
{
    return list(tx, SELECT_GROUPS " WHERE tenant = ?1 AND watch != 0 ORDER BY name LIMIT ?2",
                tenant, out, STORE_MAX_WATCH_LISTS, count, err);
}
