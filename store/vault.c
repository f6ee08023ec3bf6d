#include "store/vault.h"

#include "base/clock.h"
#include "store/privacy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct label vault_key_label(struct speaker_id id)
{
    return (struct label){id.tenant, id.name, "key"};
}

struct label vault_label(const struct vault *vault, enum secret kind)
{
    /* They are part of the schema. */
    static const char *const names[][PRINT_KINDS] = {
        [SECRET_TEXT] = {"text", "digit text", "free text"},
        [SECRET_TAKES] = {"takes", "digit takes", "free takes"},
        [SECRET_VOICEPRINT] = {"voiceprint", "digit voiceprint", "free voiceprint"},
        [SECRET_ADAPTATION] = {"adaptation", "digit adaptation", "free adaptation"},
        [SECRET_DRAFT_TEXT] = {"draft text", "digit draft text", "free draft text"},
        [SECRET_DRAFT_TAKES] = {"draft takes", "digit draft takes", "free draft takes"},
        [SECRET_FINGERPRINT] = {"fingerprint", "digit fingerprint", "free fingerprint"},
        [SECRET_QUESTIONS] = {"questions", "questions", "questions"},
        [SECRET_BIGRAMS] = {"bigram text", "bigram text", "bigram text"},
    };
    return (struct label){vault->id.tenant, vault->id.name, names[kind][vault->id.print]};
}

bool vault_unlock(struct vault *vault, struct bytes sealed_key, struct error *err)
{
    struct bytes key = {0};
    if (!seal_open(&key, vault->tx->key, vault_key_label(vault->id), sealed_key, err))
        return false;
    memcpy(vault->key.data, key.data, sizeof vault->key.data);
    seal_discard(&key);
    return true;
}

bool vault_open(struct vault *out, struct store_tx *tx, struct speaker_id id, struct error *err)
{
    struct db *db = tx->db;
    *out = (struct vault){.tx = tx, .id = id};
    if (!db_run(
            db,
            "SELECT id, sealed, revision, draft_revision, model_id, enrolled_ms, takes,"
            " draft_takes, questions, questions_revision,"
            " (SELECT takes FROM prints WHERE speaker = speakers.id AND print = ?4), adapted_ms,"
            " (SELECT takes FROM prints WHERE speaker = speakers.id AND print = ?5)"
            " FROM speakers JOIN speaker_keys USING (id)"
            " LEFT JOIN prints ON speaker = id AND print = ?3"
            " WHERE tenant = ?1 AND name = ?2",
            ARGS(TEXT(id.tenant), TEXT(id.name), INT(id.print), INT(PRINT_DIGITS), INT(PRINT_FREE)),
            err))
        return false;
    if (!db_has_row(db))
        return true;

    if (!vault_unlock(out, db_blob(db, 1), err))
        return false;
    out->row = db_int(db, 0);
    out->revision = db_int(db, 2);
    out->draft_revision = db_int(db, 3);
    snprintf(out->summary.name, sizeof out->summary.name, "%s", id.name);
    snprintf(out->summary.model_id, sizeof out->summary.model_id, "%s", db_text(db, 4));
    out->summary.enrolled_ms = db_int(db, 5);
    out->summary.takes = (unsigned)db_int(db, 6);
    out->summary.draft_takes = (unsigned)db_int(db, 7);
    out->summary.questions = (unsigned)db_int(db, 8);
    out->questions_revision = db_int(db, 9);
    out->summary.digit_takes = (unsigned)db_int(db, 10);
    out->summary.adapted_ms = db_int(db, 11);
    out->summary.free_takes = (unsigned)db_int(db, 12);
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
    const bool ok = store_check_name(vault->id.name, err) &&
                    store_check_opt_out(vault->tx, vault->id, err) &&
                    seal_random(key.data, key.size, err) &&
                    seal(&sealed, vault->tx->key, vault_key_label(vault->id), key, err) &&
                    db_run(db, "INSERT INTO speaker_keys (sealed) VALUES (?1) RETURNING id",
                           ARGS(BLOB(sealed)), err);
    free(sealed.data);
    if (!ok)
        return false;
    vault->row = db_int(db, 0);
    return db_run(db, "INSERT INTO speakers (id, tenant, name, used_ms) VALUES (?1, ?2, ?3, ?4)",
                  ARGS(INT(vault->row), TEXT(vault->id.tenant), TEXT(vault->id.name),
                       INT(clock_unix_ms())),
                  err) ||
           tenants_explain(vault->id.tenant, err);
}

bool vault_prune(const struct vault *vault, struct error *err)
{
    return db_run(vault->tx->db,
                  "DELETE FROM speakers WHERE id = ?1 AND questions = 0 AND NOT EXISTS (SELECT 1"
                  " FROM prints WHERE speaker = ?1 AND (revision != 0 OR draft_revision != 0))",
                  ARGS(INT(vault->row)), err);
}

bool vault_new_revision(int64_t *out, struct error *err)
{
    uint64_t bits = 0;
    if (!seal_random(&bits, sizeof bits, err))
        return false;
    *out = (int64_t)(bits >> 1 | 1);
    return true;
}

static bool missing(const char *kind, struct error *err)
{
    return FAIL(err, ERROR_CORRUPT, "the stored %s is missing", kind);
}

bool vault_get(const struct vault *vault, enum secret kind, bool required, struct bytes *out,
               struct error *err)
{
    struct db *db = vault->tx->db;
    const struct label label = vault_label(vault, kind);
    if (!db_run(db, "SELECT sealed FROM secrets WHERE speaker = ?1 AND kind = ?2",
                ARGS(INT(vault->row), TEXT(label.kind)), err))
        return false;
    if (!db_has_row(db))
        return !required || missing(label.kind, err);
    return seal_open(out, &vault->key, label, db_blob(db, 0), err);
}

bool vault_require(const struct vault *vault, enum secret kind, struct error *err)
{
    const char *name = vault_label(vault, kind).kind;
    return db_run(vault->tx->db, "SELECT 1 FROM secrets WHERE speaker = ?1 AND kind = ?2",
                  ARGS(INT(vault->row), TEXT(name)), err) &&
           (db_has_row(vault->tx->db) || missing(name, err));
}

bool vault_put(const struct vault *vault, enum secret kind, struct bytes plain, struct error *err)
{
    const struct label label = vault_label(vault, kind);
    struct bytes sealed = {0};
    const bool ok = seal(&sealed, &vault->key, label, plain, err) &&
                    db_run(vault->tx->db,
                           "INSERT INTO secrets VALUES (?1, ?2, ?3)"
                           " ON CONFLICT (speaker, kind) DO UPDATE SET sealed = excluded.sealed",
                           ARGS(INT(vault->row), TEXT(label.kind), BLOB(sealed)), err);
    free(sealed.data);
    return ok;
}

bool vault_drop(const struct vault *vault, enum secret kind, struct error *err)
{
    return db_run(vault->tx->db, "DELETE FROM secrets WHERE speaker = ?1 AND kind = ?2",
                  ARGS(INT(vault->row), TEXT(vault_label(vault, kind).kind)), err);
}
