/* Drafts, voiceprints and adaptations. */
#include "base/clock.h"
#include "store/takes.h"

#include <string.h>

const char *store_print_name(enum store_print print)
{
    static const char *const names[PRINT_KINDS] = {"a pass-phrase", "digits", "free speech"};
    return names[print];
}

static bool create_print(struct vault *vault, struct error *err)
{
    return vault_create(vault, err) &&
           db_run(vault->tx->db,
                  "INSERT INTO prints (speaker, print) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                  ARGS(INT(vault->row), INT(vault->id.print)), err);
}

static bool check_enrolled(const struct vault *vault, struct error *err)
{
    if (!vault->row)
        return speakers_unknown(vault->id, err);
    return vault->revision || FAIL(err, ERROR_NOT_FOUND, "speaker \"%s\" has no voiceprint for %s",
                                   vault->id.name, store_print_name(vault->id.print));
}

static bool check_draft(const struct vault *vault, int64_t revision, struct error *err)
{
    return revision == vault->draft_revision ||
           FAIL(err, ERROR_ABORTED, "another call changed the enrolment of \"%s\" meanwhile",
                vault->id.name);
}

static bool drop_draft(const struct vault *vault, struct error *err)
{
    struct db *db = vault->tx->db;
    return vault_drop(vault, SECRET_DRAFT_TEXT, err) &&
           vault_drop(vault, SECRET_DRAFT_TAKES, err) &&
           db_run(db,
                  "UPDATE prints SET draft_revision = 0, draft_takes = 0, draft_ms = NULL"
                  " WHERE speaker = ?1 AND print = ?2",
                  ARGS(INT(vault->row), INT(vault->id.print)), err) &&
           vault_prune(vault, err);
}

static bool keep_draft(struct vault *vault, const struct store_takes *draft, struct error *err)
{
    int64_t revision = 0;
    return create_print(vault, err) && takes_put(vault, true, draft, err) &&
           vault_new_revision(&revision, err) &&
           db_run(vault->tx->db,
                  "UPDATE prints SET draft_revision = ?3, draft_takes = ?4, draft_ms = ?5"
                  " WHERE speaker = ?1 AND print = ?2",
                  ARGS(INT(vault->row), INT(vault->id.print), INT(revision), INT(draft->count),
                       INT(clock_unix_ms())),
                  err);
}

bool store_get_draft(struct store_tx *tx, struct speaker_id id, struct store_takes *out,
                     struct error *err)
{
    struct vault vault;
    *out = (struct store_takes){.print = id.print, .text = "", .phones = ""};
    const bool ok = vault_open(&vault, tx, id, err) &&
                    (!vault.draft_revision || takes_get(&vault, true, out, err));
    vault_close(&vault);
    return ok;
}

bool store_put_draft(struct store_tx *tx, struct speaker_id id, const struct store_takes *draft,
                     struct error *err)
{
    struct vault vault;
    tx->erases |= !draft->count;
    const bool ok = vault_open(&vault, tx, id, err) && check_draft(&vault, draft->revision, err) &&
                    (draft->count ? keep_draft(&vault, draft, err) : drop_draft(&vault, err));
    vault_close(&vault);
    return ok;
}

bool store_expire_drafts(struct store_tx *tx, int64_t before_ms, int64_t questioned_before_ms,
                         bool *more, struct error *err)
{
    const int64_t latest_ms = before_ms > questioned_before_ms ? before_ms : questioned_before_ms;
    for (size_t i = 0; i < STORE_SPEAKER_BATCH; i++) {
        if (!db_run(tx->db,
                    "SELECT speaker, print FROM prints JOIN speakers ON id = speaker"
                    " WHERE draft_ms < ?3"
                    " AND draft_ms < CASE questions WHEN 0 THEN ?1 ELSE ?2 END LIMIT 1",
                    ARGS(INT(before_ms), INT(questioned_before_ms), INT(latest_ms)), err))
            return false;
        *more = db_has_row(tx->db);
        if (!*more)
            break;
        tx->erases = true;
        const struct vault vault = {
            .tx = tx, .row = db_int(tx->db, 0), .id.print = (enum store_print)db_int(tx->db, 1)};
        if (!drop_draft(&vault, err))
            return false;
    }
    return true;
}

static bool start_revision(const struct vault *vault, const char *model_id, struct error *err)
{
    int64_t revision = 0;
    return vault_drop(vault, SECRET_ADAPTATION, err) && vault_new_revision(&revision, err) &&
           db_run(vault->tx->db,
                  "UPDATE prints SET revision = ?3, model_id = ?4, adapted_ms = NULL"
                  " WHERE speaker = ?1 AND print = ?2",
                  ARGS(INT(vault->row), INT(vault->id.print), INT(revision), TEXT(model_id)), err);
}

static bool keep_voiceprint(const struct vault *vault, const char *model_id,
                            struct bytes voiceprint, struct error *err)
{
    return vault_put(vault, SECRET_VOICEPRINT, voiceprint, err) &&
           start_revision(vault, model_id, err);
}

static bool check_replace(const struct vault *vault, bool replace, struct error *err)
{
    return replace || !vault->revision ||
           FAIL(err, ERROR_EXISTS, "speaker \"%s\" is already enrolled: ask to replace",
                vault->id.name);
}

bool store_enrol(struct store_tx *tx, struct speaker_id id, const struct store_takes *takes,
                 const char *model_id, struct bytes voiceprint, bool replace, struct error *err)
{
    struct vault vault;
    const bool ok =
        vault_open(&vault, tx, id, err) && check_replace(&vault, replace, err) &&
        (!takes->revision || check_draft(&vault, takes->revision, err)) &&
        create_print(&vault, err) && takes_put(&vault, false, takes, err) &&
        keep_voiceprint(&vault, model_id, voiceprint, err) &&
        db_run(tx->db,
               "UPDATE prints SET takes = ?3, enrolled_ms = ?4 WHERE speaker = ?1 AND print = ?2",
               ARGS(INT(vault.row), INT(id.print), INT(takes->count), INT(clock_unix_ms())), err) &&
        (!vault.draft_revision || drop_draft(&vault, err));
    vault_close(&vault);
    return ok;
}

bool store_get_voiceprint(struct store_tx *tx, struct speaker_id id, struct store_voiceprint *out,
                          struct error *err)
{
    struct vault vault;
    *out = (struct store_voiceprint){0};
    const bool ok = vault_open(&vault, tx, id, err) && check_enrolled(&vault, err) &&
                    vault_get(&vault, SECRET_VOICEPRINT, true, &out->voiceprint, err) &&
                    vault_get(&vault, SECRET_ADAPTATION, false, &out->adaptation, err);
    memcpy(out->model_id, vault.summary.model_id, sizeof out->model_id);
    out->revision = vault.revision;
    if (!ok)
        store_voiceprint_free(out);
    vault_close(&vault);
    return ok;
}

void store_voiceprint_free(struct store_voiceprint *voiceprint)
{
    seal_discard(&voiceprint->voiceprint);
    seal_discard(&voiceprint->adaptation);
    *voiceprint = (struct store_voiceprint){0};
}

bool store_get_takes(struct store_tx *tx, struct speaker_id id, struct store_takes *out,
                     struct error *err)
{
    struct vault vault;
    *out = (struct store_takes){0};
    const bool ok = vault_open(&vault, tx, id, err) && check_enrolled(&vault, err) &&
                    takes_get(&vault, false, out, err);
    vault_close(&vault);
    return ok;
}

static bool is_stale(const struct vault *vault, int64_t revision)
{
    return !revision || revision != vault->revision;
}

bool store_put_rebuilt(struct store_tx *tx, struct speaker_id id, int64_t revision,
                       const char *model_id, struct bytes voiceprint, struct error *err)
{
    struct vault vault;
    const bool ok =
        vault_open(&vault, tx, id, err) &&
        (is_stale(&vault, revision) || keep_voiceprint(&vault, model_id, voiceprint, err));
    vault_close(&vault);
    return ok;
}

static bool keep_adaptation(const struct vault *vault, struct bytes adaptation, struct error *err)
{
    return vault_put(vault, SECRET_ADAPTATION, adaptation, err) &&
           db_run(vault->tx->db,
                  "UPDATE prints SET adapted_ms = ?3 WHERE speaker = ?1 AND print = ?2",
                  ARGS(INT(vault->row), INT(vault->id.print), INT(clock_unix_ms())), err);
}

bool store_put_adaptation(struct store_tx *tx, struct speaker_id id, int64_t revision,
                          struct bytes adaptation, struct error *err)
{
    struct vault vault;
    const bool ok = vault_open(&vault, tx, id, err) &&
                    (is_stale(&vault, revision) || keep_adaptation(&vault, adaptation, err));
    vault_close(&vault);
    return ok;
}

/* The revision moves on, so that a call in flight can't bring the adaptation back. */
bool store_drop_adaptation(struct store_tx *tx, struct speaker_id id, struct error *err)
{
    struct vault vault;
    const bool ok = vault_open(&vault, tx, id, err) && check_enrolled(&vault, err) &&
                    start_revision(&vault, vault.summary.model_id, err);
    vault_close(&vault);
    return ok;
}
