/* The integrity check. */
#include "store/holdings.h"
#include "store/master_key.h"
#include "store/vault.h"
#include "store/visit.h"

#include <stdio.h>

static void note_fault(void *context, const char *fault)
{
    struct check_report *report = context;
    report->faults++;
    if (report->on_fault)
        report->on_fault(report->context, fault);
}

/* A count or a revision in the speaker's rows promises that the secret is there. */
static bool check_print(struct store_tx *tx, struct speaker_id id, struct error *err)
{
    struct vault vault;
    const bool ok = vault_open(&vault, tx, id, err) &&
                    (vault.row || FAIL(err, ERROR_CORRUPT, "the stored key is missing")) &&
                    (!vault.revision || (vault_require(&vault, SECRET_VOICEPRINT, err) &&
                                         vault_require(&vault, SECRET_TAKES, err) &&
                                         vault_require(&vault, SECRET_TEXT, err))) &&
                    (!vault.draft_revision || (vault_require(&vault, SECRET_DRAFT_TAKES, err) &&
                                               vault_require(&vault, SECRET_DRAFT_TEXT, err))) &&
                    (!vault.questions_revision || vault_require(&vault, SECRET_QUESTIONS, err));
    vault_close(&vault);
    return ok;
}

static bool check_speaker(struct store_tx *tx, struct speaker_id id, struct check_report *report,
                          struct error *err)
{
    bool ok = true;
    for (enum store_print print = 0; ok && print < PRINT_KINDS; print++)
        ok = check_print(tx, (struct speaker_id){id.tenant, id.name, print}, err);
    report->speakers++;
    if (ok && store_check_secrets(tx, id, err))
        return true;
    error_prefix(err, "speaker \"%s\" of \"%s\"", id.name, id.tenant);
    if (err->code == ERROR_CORRUPT)
        note_fault(report, err->message);
    return err->code == ERROR_CORRUPT;
}

static bool check_speakers(struct store_tx *tx, struct check_report *report, struct error *err)
{
    char tenant[STORE_NAME_SIZE], name[STORE_NAME_SIZE];
    for (int64_t row = 0;
         db_run(tx->db, "SELECT id, tenant, name FROM speakers WHERE id > ?1 ORDER BY id LIMIT 1",
                ARGS(INT(row)), err);) {
        if (!db_has_row(tx->db))
            return true;
        row = db_int(tx->db, 0);
        snprintf(tenant, sizeof tenant, "%s", db_text(tx->db, 1));
        snprintf(name, sizeof name, "%s", db_text(tx->db, 2));
        if (!check_speaker(tx, (struct speaker_id){.tenant = tenant, .name = name}, report, err))
            break;
    }
    return false;
}

static bool check_erased_keys(struct db *db, struct check_report *report, struct error *err)
{
    bool ok = db_run(db,
                     "SELECT sealed FROM speaker_keys WHERE NOT EXISTS"
                     " (SELECT 1 FROM speakers WHERE speakers.id = speaker_keys.id)",
                     NULL, err);
    for (; ok && db_has_row(db); ok = db_next(db, err)) {
        const struct bytes sealed = db_blob(db, 0);
        uint8_t bits = 0;
        for (size_t i = 0; i < sealed.size; i++)
            bits |= sealed.data[i];
        if (bits)
            note_fault(report, "the key of an erased speaker is still there");
    }
    return ok;
}

static bool check_contents(struct visit *visit, struct check_report *report, struct error *err)
{
    struct db *db = visit->tx.db;
    if (!master_key_read(&visit->key, db, visit->key_path, err) ||
        !check_speakers(&visit->tx, report, err) || !check_erased_keys(db, report, err) ||
        !db_run(db, "SELECT count(*) FROM audit", NULL, err))
        return false;
    report->audit_rows = (size_t)db_int(db, 0);
    return true;
}

bool store_check(const struct care *care, const char *backup, struct check_report *report,
                 struct error *err)
{
    struct visit visit;
    const char *path = backup ? backup : care->database ? "the database" : visit.database;
    const bool ok = visit_begin(&visit, care, false, err) &&
                    (backup ? visit_open(&visit, backup, err) : visit_open_store(&visit, err)) &&
                    db_begin_reading(visit.tx.db, err) &&
                    (db_is_shared(visit.tx.db) || db_check(visit.tx.db, note_fault, report, err)) &&
                    check_contents(&visit, report, err);
    visit_end(&visit);
    return ok && (!report->faults || FAIL(err, ERROR_CORRUPT, "%s is damaged: %zu fault%s", path,
                                          report->faults, report->faults == 1 ? "" : "s"));
}
