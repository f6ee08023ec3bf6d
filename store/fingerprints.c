/* The fingerprints of a speaker's latest accepted attempts. */
#include "base/buffer.h"
#include "store/vault.h"

#include <stdlib.h>

static bool join(struct buffer *joined, const struct vault *vault, struct bytes sealed,
                 struct error *err)
{
    struct bytes plain = {0};
    const bool ok =
        seal_open(&plain, &vault->key, vault_label(vault, SECRET_FINGERPRINT), sealed, err) &&
        (buffer_append(joined, plain.data, plain.size) || FAIL_MEMORY(err));
    seal_discard(&plain);
    return ok;
}

bool store_get_fingerprints(struct store_tx *tx, struct speaker_id id, int64_t after,
                            struct store_fingerprints *out, struct error *err)
{
    struct vault vault;
    struct buffer joined = {0};
    *out = (struct store_fingerprints){.latest = after};
    bool ok = vault_open(&vault, tx, id, err) && (vault.row || speakers_unknown(id, err)) &&
              db_run(tx->db,
                     "SELECT serial, sealed FROM fingerprints"
                     " WHERE speaker = ?1 AND print = ?2 AND serial > ?3 ORDER BY serial DESC",
                     ARGS(INT(vault.row), INT(id.print), INT(after)), err);
    if (ok && db_has_row(tx->db))
        out->latest = db_int(tx->db, 0);
    while (ok && db_has_row(tx->db))
        ok = join(&joined, &vault, db_blob(tx->db, 1), err) && db_next(tx->db, err);
    out->joined = (struct bytes){joined.data, joined.size};
    if (!ok)
        store_fingerprints_free(out);
    vault_close(&vault);
    return ok;
}

static bool append(const struct vault *vault, struct bytes sealed, struct error *err)
{
    struct db *db = vault->tx->db;
    const struct db_value row = INT(vault->row), print = INT(vault->id.print);
    if (!db_run(db, "SELECT max(serial) FROM fingerprints WHERE speaker = ?1 AND print = ?2",
                ARGS(row, print), err))
        return false;
    const int64_t serial = db_int(db, 0) + 1;
    return db_run(db, "INSERT INTO fingerprints VALUES (?1, ?2, ?3, ?4)",
                  ARGS(row, print, INT(serial), BLOB(sealed)), err) &&
           db_run(db, "DELETE FROM fingerprints WHERE speaker = ?1 AND print = ?2 AND serial <= ?3",
                  ARGS(row, print, INT(serial - STORE_MAX_FINGERPRINTS)), err);
}

bool store_add_fingerprint(struct store_tx *tx, struct speaker_id id, struct bytes fingerprint,
                           struct error *err)
{
    struct vault vault;
    struct bytes sealed = {0};
    const bool ok =
        vault_open(&vault, tx, id, err) && (vault.row || speakers_unknown(id, err)) &&
        seal(&sealed, &vault.key, vault_label(&vault, SECRET_FINGERPRINT), fingerprint, err) &&
        append(&vault, sealed, err);
    free(sealed.data);
    vault_close(&vault);
    return ok;
}

void store_fingerprints_free(struct store_fingerprints *fingerprints)
{
    seal_discard(&fingerprints->joined);
}
