#include "store/vault.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct label label_of(const struct vault *vault, const char *kind)
{
    return (struct label){vault->id.tenant, vault->id.name, kind};
}

bool vault_open(struct vault *out, struct store_tx *tx, struct speaker_id id, struct error *err)
{
    struct db *db = tx->db;
    *out = (struct vault){.tx = tx, .id = id};
    if (!db_run(db,
                "SELECT id, sealed, revision, draft_revision, model_id, enrolled_ms, takes,"
                " draft_takes FROM speakers JOIN speaker_keys USING (id)"
                " WHERE tenant = ?1 AND name = ?2",
                ARGS(TEXT(id.tenant), TEXT(id.name)), err))
        return false;
    if (!db_has_row(db))
        return true;

    struct bytes key = {0};
    if (!seal_open(&key, tx->key, label_of(out, "key"), db_blob(db, 1), err))
        return false;
    memcpy(out->key.data, key.data, sizeof out->key.data);
    seal_discard(&key);
    out->row = db_int(db, 0);
    out->revision = db_int(db, 2);
    out->draft_revision = db_int(db, 3);
    snprintf(out->summary.name, sizeof out->summary.name, "%s", id.name);
    snprintf(out->summary.model_id, sizeof out->summary.model_id, "%s", db_text(db, 4));
    out->summary.enrolled_ms = db_int(db, 5);
    out->summary.takes = (unsigned)db_int(db, 6);
    out->summary.draft_takes = (unsigned)db_int(db, 7);
    return true;
}

void vault_close(struct vault *vault)
{
    explicit_bzero(&vault->key, sizeof vault->key);
}

bool vault_create(struct vault *vault, struct error *err)
{
    if (vault->row)
        return true;
    struct db *db = vault->tx->db;
    const struct bytes key = {vault->key.data, sizeof vault->key.data};
    struct bytes sealed = {0};
    const bool ok =
        store_check_name(vault->id.name, err) && seal_random(key.data, key.size, err) &&
        seal(&sealed, vault->tx->key, label_of(vault, "key"), key, err) &&
        db_run(db, "INSERT INTO speaker_keys (sealed) VALUES (?1)", ARGS(BLOB(sealed)), err) &&
        db_run(db, "SELECT max(id) FROM speaker_keys", NULL, err);
    free(sealed.data);
    if (!ok)
        return false;
    vault->row = db_int(db, 0);
    return db_run(db, "INSERT INTO speakers (id, tenant, name) VALUES (?1, ?2, ?3)",
                  ARGS(INT(vault->row), TEXT(vault->id.tenant), TEXT(vault->id.name)), err) ||
           tenants_explain(vault->id.tenant, err);
}

bool vault_get(const struct vault *vault, const char *kind, bool required, struct bytes *out,
               struct error *err)
{
    struct db *db = vault->tx->db;
    if (!db_run(db, "SELECT sealed FROM secrets WHERE speaker = ?1 AND kind = ?2",
                ARGS(INT(vault->row), TEXT(kind)), err))
        return false;
    if (!db_has_row(db))
        return !required || FAIL(err, ERROR_CORRUPT, "the stored %s is missing", kind);
    return seal_open(out, &vault->key, label_of(vault, kind), db_blob(db, 0), err);
}

bool vault_put(const struct vault *vault, const char *kind, struct bytes plain, struct error *err)
{
    struct bytes sealed = {0};
    const bool ok = seal(&sealed, &vault->key, label_of(vault, kind), plain, err) &&
                    db_run(vault->tx->db,
                           "INSERT INTO secrets VALUES (?1, ?2, ?3)"
                           " ON CONFLICT (speaker, kind) DO UPDATE SET sealed = excluded.sealed",
                           ARGS(INT(vault->row), TEXT(kind), BLOB(sealed)), err);
    free(sealed.data);
    return ok;
}

bool vault_drop(const struct vault *vault, const char *kind, struct error *err)
{
    return db_run(vault->tx->db, "DELETE FROM secrets WHERE speaker = ?1 AND kind = ?2",
                  ARGS(INT(vault->row), TEXT(kind)), err);
}
