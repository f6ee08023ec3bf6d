#include "store/privacy.h"

#include "base/clock.h"
#include "store/audit.h"
#include "store/vault.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { USE_GRAIN_MS = 3600 * 1000 }; /* a use so soon after the last costs no write */

static struct label consent_label(struct speaker_id id)
{
    return (struct label){id.tenant, id.name, "consent"};
}

static bool read_consent(const struct vault *vault, struct store_consent *out, struct error *err)
{
    struct db *db = vault->tx->db;
    struct bytes reference = {0};
    *out = (struct store_consent){0};
    if (!db_run(db, "SELECT given_ms, actor, sealed FROM consents WHERE speaker = ?1",
                ARGS(INT(vault->row)), err))
        return false;
    if (!db_has_row(db))
        return true;
    if (!seal_open(&reference, &vault->key, consent_label(vault->id), db_blob(db, 2), err))
        return false;
    out->given_ms = db_int(db, 0);
    snprintf(out->actor, sizeof out->actor, "%s", db_text(db, 1));
    snprintf(out->reference, sizeof out->reference, "%.*s", (int)reference.size,
             (const char *)reference.data);
    seal_discard(&reference);
    return true;
}

bool store_get_consent(struct store_tx *tx, struct speaker_id id, struct store_consent *out,
                       struct error *err)
{
    struct vault vault;
    const bool ok = vault_open(&vault, tx, id, err) && read_consent(&vault, out, err);
    vault_close(&vault);
    return ok;
}

static bool write_consent(const struct vault *vault, const char *actor, const char *reference,
                          struct error *err)
{
    const struct bytes plain = {(uint8_t *)reference, strlen(reference)};
    struct bytes sealed = {0};
    const bool ok =
        seal(&sealed, &vault->key, consent_label(vault->id), plain, err) &&
        db_run(vault->tx->db,
               "INSERT INTO consents VALUES (?1, ?2, ?3, ?4) ON CONFLICT (speaker) DO UPDATE"
               " SET given_ms = ?2, actor = ?3, sealed = ?4",
               ARGS(INT(vault->row), INT(clock_unix_ms()), TEXT(actor), BLOB(sealed)), err);
    free(sealed.data);
    return ok;
}

bool store_put_consent(struct store_tx *tx, struct speaker_id id, const char *actor,
                       const char *reference, struct error *err)
{
    struct vault vault;
    struct store_consent earlier;
    const bool ok =
        vault_open(&vault, tx, id, err) && (vault.row || speakers_unknown(id, err)) &&
        read_consent(&vault, &earlier, err) &&
        ((*earlier.reference && !*reference) || write_consent(&vault, actor, reference, err)) &&
        store_note_use(tx, id, err);
    vault_close(&vault);
    return ok;
}

bool store_opt_out(struct store_tx *tx, struct speaker_id id, struct error *err)
{
    return store_check_name(id.name, err) &&
           (store_erase_speaker(tx, id, err) || err->code == ERROR_NOT_FOUND) &&
           db_run(tx->db, "INSERT INTO opt_outs VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
                  ARGS(TEXT(id.tenant), TEXT(id.name), INT(clock_unix_ms())), err);
}

bool store_opt_in(struct store_tx *tx, struct speaker_id id, struct error *err)
{
    return db_run(tx->db, "DELETE FROM opt_outs WHERE tenant = ?1 AND name = ?2",
                  ARGS(TEXT(id.tenant), TEXT(id.name)), err) &&
           (db_changes(tx->db) || FAIL(err, ERROR_NOT_FOUND, "\"%s\" has not opted out", id.name));
}

bool store_check_opt_out(struct store_tx *tx, struct speaker_id id, struct error *err)
{
    return db_run(tx->db, "SELECT 1 FROM opt_outs WHERE tenant = ?1 AND name = ?2",
                  ARGS(TEXT(id.tenant), TEXT(id.name)), err) &&
           (!db_has_row(tx->db) || FAIL(err, ERROR_PRECONDITION, "\"%s\" has opted out", id.name));
}

bool store_note_use(struct store_tx *tx, struct speaker_id id, struct error *err)
{
    const int64_t now_ms = clock_unix_ms();
    return db_run(tx->db,
                  "UPDATE speakers SET used_ms = ?3 WHERE tenant = ?1 AND name = ?2"
                  " AND used_ms < ?4",
                  ARGS(TEXT(id.tenant), TEXT(id.name), INT(now_ms), INT(now_ms - USE_GRAIN_MS)),
                  err);
}

bool store_expire_speakers(struct store_tx *tx, int64_t before_ms, bool *more, struct error *err)
{
    char tenant[STORE_NAME_SIZE], name[STORE_NAME_SIZE];
    const struct store_audit row = {
        .speaker = {.tenant = tenant, .name = name}, .action = "expire", .actor = STORE_OWN_ACTOR};
    for (size_t i = 0; i < STORE_SPEAKER_BATCH; i++) {
        if (!db_run(tx->db,
                    "SELECT tenant, name, EXISTS (SELECT 1 FROM members JOIN speaker_groups"
                    " ON speaker_groups.id = grp WHERE speaker = speakers.id AND watch != 0)"
                    " FROM speakers WHERE used_ms < ?1 LIMIT 1",
                    ARGS(INT(before_ms - USE_GRAIN_MS)), err))
            return false;
        *more = db_has_row(tx->db);
        if (!*more)
            break;
        snprintf(tenant, sizeof tenant, "%s", db_text(tx->db, 0));
        snprintf(name, sizeof name, "%s", db_text(tx->db, 1));
        const bool watched = db_int(tx->db, 2);
        if (!(watched
                  ? store_note_use(tx, row.speaker, err)
                  : store_erase_speaker(tx, row.speaker, err) && store_add_audit(tx, &row, err)))
            return false;
    }
    return true;
}
