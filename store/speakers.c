/* Looking speakers up, listing them and erasing them. */
#include "store/vault.h"

#include <stdio.h>
#include <string.h>

static bool describe(const struct vault *vault, struct store_speaker *out, struct error *err)
{
    struct bytes text = {0};
    if (!vault_get(vault, vault->revision ? SECRET_TEXT : SECRET_DRAFT_TEXT,
                   vault->revision || vault->draft_revision, &text, err))
        return false;
    *out = vault->summary;
    snprintf(out->text, sizeof out->text, "%.*s", (int)text.size,
             text.data ? (const char *)text.data : "");
    seal_discard(&text);
    return true;
}

bool store_get_speaker(struct store_tx *tx, struct speaker_id id, struct store_speaker *out,
                       struct error *err)
{
    struct vault vault;
    const bool ok = vault_open(&vault, tx, id, err) && (vault.row || speakers_unknown(id, err)) &&
                    describe(&vault, out, err);
    vault_close(&vault);
    return ok;
}

bool store_list_speakers(struct store_tx *tx, struct speaker_id after, struct store_speaker *out,
                         size_t limit, size_t *count, struct error *err)
{
    bool ok = db_run(
        tx->db, "SELECT name FROM speakers WHERE tenant = ?1 AND name > ?2 ORDER BY name LIMIT ?3",
        ARGS(TEXT(after.tenant), TEXT(after.name), INT(limit)), err);
    for (*count = 0; ok && db_has_row(tx->db); ok = db_next(tx->db, err))
        snprintf(out[(*count)++].name, STORE_NAME_SIZE, "%s", db_text(tx->db, 0));
    for (size_t i = 0; ok && i < *count; i++) {
        char name[STORE_NAME_SIZE];
        memcpy(name, out[i].name, sizeof name);
        ok = store_get_speaker(tx, (struct speaker_id){after.tenant, name, after.print}, &out[i],
                               err) ||
             FAIL_WITHIN(err, "speaker \"%s\"", name);
    }
    return ok;
}

/* It opens no secret, so that a damaged speaker can be erased too. */
bool store_erase_speaker(struct store_tx *tx, struct speaker_id id, struct error *err)
{
    struct store_erased who = {0};
    snprintf(who.tenant, sizeof who.tenant, "%s", id.tenant);
    snprintf(who.name, sizeof who.name, "%s", id.name);
    if (!buffer_append(&tx->erased, &who, sizeof who))
        return FAIL_MEMORY(err);
    tx->erases = true;
    return db_run(tx->db, "DELETE FROM speakers WHERE tenant = ?1 AND name = ?2",
                  ARGS(TEXT(id.tenant), TEXT(id.name)), err) &&
           (db_changes(tx->db) || speakers_unknown(id, err));
}

bool speakers_unknown(struct speaker_id id, struct error *err)
{
    return FAIL(err, ERROR_NOT_FOUND, "unknown speaker \"%s\"", id.name);
}

bool store_is_erased(const struct store_erased *who, size_t count, const char *tenant,
                     const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(who[i].name, name) == 0 && strcmp(who[i].tenant, tenant) == 0)
            return true;
    return false;
}
