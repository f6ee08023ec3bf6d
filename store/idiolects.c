#include "store/idiolects.h"

#include "store/vault.h"

#include <stdio.h>

static bool keep(const struct vault *vault, const struct store_idiolect *idiolect,
                 struct bytes counts, struct error *err)
{
    int64_t revision = 0;
    return vault_put(vault, SECRET_BIGRAMS, counts, err) && vault_new_revision(&revision, err) &&
           db_run(vault->tx->db, "INSERT INTO idiolects VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                  ARGS(INT(vault->row), TEXT(vault->id.tenant), TEXT(idiolect->language),
                       INT(idiolect->bigrams), INT(idiolect->merit), INT(revision)),
                  err);
}

bool store_put_idiolect(struct store_tx *tx, struct speaker_id id,
                        const struct store_idiolect *idiolect, struct bytes counts,
                        struct error *err)
{
    struct vault vault;
    const bool ok =
        vault_open(&vault, tx, id, err) && (vault.row || speakers_unknown(id, err)) &&
        db_run(tx->db, "DELETE FROM idiolects WHERE speaker = ?1", ARGS(INT(vault.row)), err) &&
        (counts.size ? keep(&vault, idiolect, counts, err)
                     : vault_drop(&vault, SECRET_BIGRAMS, err));
    vault_close(&vault);
    return ok;
}

bool store_get_idiolect(struct store_tx *tx, struct speaker_id id, struct store_idiolect *out,
                        struct bytes *counts, struct error *err)
{
    struct vault vault;
    struct db *db = tx->db;
    *out = (struct store_idiolect){0};
    bool ok =
        vault_open(&vault, tx, id, err) &&
        db_run(db, "SELECT language, bigrams, merit, revision FROM idiolects WHERE speaker = ?1",
               ARGS(INT(vault.row)), err);
    if (ok && db_has_row(db)) {
        snprintf(out->language, sizeof out->language, "%s", db_text(db, 0));
        out->bigrams = (unsigned)db_int(db, 1);
        out->merit = (unsigned)db_int(db, 2);
        out->revision = db_int(db, 3);
        ok = !counts || vault_get(&vault, SECRET_BIGRAMS, true, counts, err);
    }
    vault_close(&vault);
    return ok;
}

void store_counts_free(struct bytes *counts)
{
    seal_discard(counts);
}

bool store_list_talkers(struct store_tx *tx, const char *tenant, const char *language,
                        struct store_talker *out, size_t limit, size_t *count, struct error *err)
{
    bool ok =
        db_run(tx->db,
               "SELECT (SELECT name FROM speakers WHERE id = speaker), revision FROM idiolects"
               " WHERE tenant = ?1 AND language = ?2 AND merit > 0"
               " ORDER BY merit DESC, speaker LIMIT ?3",
               ARGS(TEXT(tenant), TEXT(language), INT(limit)), err);
    for (*count = 0; ok && db_has_row(tx->db); ok = db_next(tx->db, err)) {
        snprintf(out[*count].name, STORE_NAME_SIZE, "%s", db_text(tx->db, 0));
        out[(*count)++].revision = db_int(tx->db, 1);
    }
    return ok;
}
