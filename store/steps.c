#include "store/steps.h"

#include "base/clock.h"
#include "store/vault.h"

#include <stdlib.h>
#include <string.h>

static struct label step_label(struct speaker_id id)
{
    return (struct label){id.tenant, id.name, "step"};
}

static bool unknown(struct error *err)
{
    return FAIL(err, ERROR_NOT_FOUND, "the step is unknown, used or expired");
}

bool store_put_step(struct store_tx *tx, struct speaker_id speaker, const char *id,
                    unsigned life_ms, struct bytes state, struct error *err)
{
    const int64_t now_ms = clock_unix_ms();
    struct vault vault;
    struct bytes sealed = {0};
    const bool ok =
        vault_open(&vault, tx, speaker, err) && (vault.row || speakers_unknown(speaker, err)) &&
        seal(&sealed, &vault.key, step_label(speaker), state, err) &&
        db_run(tx->db, "DELETE FROM steps WHERE speaker = ?1 AND expires_ms <= ?2",
               ARGS(INT(vault.row), INT(now_ms)), err) &&
        db_run(tx->db, "INSERT INTO steps VALUES (?1, ?2, ?3, ?4)",
               ARGS(TEXT(id), INT(vault.row), INT(now_ms + life_ms), BLOB(sealed)), err);
    free(sealed.data);
    vault_close(&vault);
    return ok;
}

bool store_take_step(struct store_tx *tx, const char *tenant, const char *id, struct bytes state,
                     struct error *err)
{
    struct db *db = tx->db;
    if (!db_run(db,
                "SELECT name, speaker_keys.sealed, steps.sealed FROM steps"
                " JOIN speakers ON speakers.id = speaker"
                " JOIN speaker_keys ON speaker_keys.id = speaker"
                " WHERE steps.id = ?1 AND tenant = ?2 AND expires_ms > ?3",
                ARGS(TEXT(id), TEXT(tenant), INT(clock_unix_ms())), err))
        return false;
    if (!db_has_row(db))
        return unknown(err);
    struct vault vault = {.tx = tx, .id = {.tenant = tenant, .name = db_text(db, 0)}};
    struct bytes plain = {0};
    const bool ok = vault_unlock(&vault, db_blob(db, 1), err) &&
                    seal_open(&plain, &vault.key, step_label(vault.id), db_blob(db, 2), err) &&
                    db_run(db, "DELETE FROM steps WHERE id = ?1", ARGS(TEXT(id)), err) &&
                    ((db_changes(db) > 0 && plain.size == state.size) || unknown(err));
    if (ok)
        memcpy(state.data, plain.data, state.size);
    seal_discard(&plain);
    vault_close(&vault);
    return ok;
}

bool store_expire_steps(struct store_tx *tx, bool *more, struct error *err)
{
    if (!db_run(tx->db,
                "DELETE FROM steps WHERE id IN"
                " (SELECT id FROM steps WHERE expires_ms <= ?1 LIMIT ?2)",
                ARGS(INT(clock_unix_ms()), INT(STORE_AUDIT_BATCH)), err))
        return false;
    *more = db_changes(tx->db) == STORE_AUDIT_BATCH;
    return true;
}
