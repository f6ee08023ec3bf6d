#include "store/holdings.h"

#include "base/clock.h"
#include "store/takes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const struct holding store_holdings[] = {
    {"key_check", HELD_AS_KEY, NULL},
    {"tenants", HELD_ON_NOBODY, NULL},
    {"tokens", HELD_ON_NOBODY, NULL},
    {"leases", HELD_ON_NOBODY, NULL},
    {"erasures", HELD_ON_NOBODY, NULL},
    {"revocations", HELD_ON_NOBODY, NULL},
    {"speaker_keys", HELD_AS_KEY, NULL},
    {"speakers", HELD_BY_ROW,
     "SELECT tenant, name, questions, used_ms FROM speakers WHERE id = ?1"},
    {"consents", HELD_BY_ROW,
     "SELECT given_ms, actor, 'consent' AS kind, sealed FROM consents WHERE speaker = ?1"},
    {"prints", HELD_BY_ROW,
     "SELECT print, takes, enrolled_ms, model_id, adapted_ms, draft_takes, draft_ms FROM prints"
     " WHERE speaker = ?1 ORDER BY print"},
    {"secrets", HELD_BY_ROW, "SELECT kind, sealed FROM secrets WHERE speaker = ?1 ORDER BY kind"},
    {"fingerprints", HELD_BY_ROW,
     "SELECT serial, CASE print WHEN 0 THEN 'fingerprint' WHEN 1 THEN 'digit fingerprint'"
     " ELSE 'free fingerprint' END AS kind, sealed FROM fingerprints WHERE speaker = ?1 ORDER BY "
     "print, serial"},
    {"steps", HELD_BY_ROW,
     "SELECT expires_ms, 'step' AS kind, sealed FROM steps WHERE speaker = ?1 ORDER BY expires_ms"},
    {"lockouts", HELD_BY_ROW, "SELECT failures, until_ms FROM lockouts WHERE speaker = ?1"},
    {"speaker_groups", HELD_ON_NOBODY, NULL},
    {"members", HELD_BY_ROW,
     "SELECT name AS \"group\", model_id, 'sketch' AS kind, sealed FROM members"
     " JOIN speaker_groups ON id = grp WHERE speaker = ?1 ORDER BY name"},
    {"idiolects", HELD_BY_ROW, "SELECT language, bigrams FROM idiolects WHERE speaker = ?1"},
    {"opt_outs", HELD_BY_NAME, "SELECT since_ms FROM opt_outs WHERE tenant = ?1 AND name = ?2"},
    {"audit", HELD_BY_NAME,
     "SELECT time_ms, action, actor, detail, call_id, transport, verdict, reason, model_id, score,"
     " speech_ms FROM audit WHERE tenant = ?1 AND speaker = ?2 ORDER BY time_ms, id"},
    {0},
};

struct walk {
    struct vault vault;
    record_visitor *visit;
    void *context;
};

static bool ends_with(const char *text, const char *end)
{
    const size_t size = strlen(text), end_size = strlen(end);
    return size >= end_size && strcmp(text + size - end_size, end) == 0;
}

static void add_field(struct store_record *record, const char *name, const char *value)
{
    if (value && *value && record->count < RECORD_MAX_FIELDS) {
        record->fields[record->count].name = name;
        record->fields[record->count++].value = value;
    }
}

static bool show_takes(const struct walk *walk, const struct store_record *row, struct bytes plain,
                       struct error *err)
{
    struct store_takes takes = {.memory = plain};
    takes_unpack(&takes);
    bool ok = true;
    for (size_t i = 0; ok && i < takes.count; i++) {
        struct store_record record = *row;
        add_field(&record, "phones", takes.phones);
        add_field(&record, "digits", takes.digits[i]);
        add_field(&record, "bigrams", takes.bigrams[i]);
        record.data =
            (struct bytes){(uint8_t *)takes.takes[i].data, takes.takes[i].count * sizeof(int16_t)};
        record.is_audio = true;
        ok = walk->visit(walk->context, &record, err);
    }
    return ok;
}

static bool show_questions(const struct walk *walk, const struct store_record *row,
                           struct bytes plain, struct error *err)
{
    struct store_questions questions = {.memory = plain};
    questions_unpack(&questions);
    bool ok = true;
    for (size_t i = 0; ok && i < questions.count; i++) {
        struct store_record record = *row;
        add_field(&record, "prompt", questions.items[i].prompt);
        add_field(&record, "answer", "(held, and never shown)");
        add_field(&record, "enrols_with", questions.enrols ? questions.text : NULL);
        ok = walk->visit(walk->context, &record, err);
    }
    return ok;
}

/* A kind that has no form of its own is shown as bytes. */
static bool show_secret(const struct walk *walk, struct store_record *record, const char *kind,
                        struct bytes plain, struct error *err)
{
    if (ends_with(kind, "takes"))
        return show_takes(walk, record, plain, err);
    if (ends_with(kind, "questions"))
        return show_questions(walk, record, plain, err);
    if (ends_with(kind, "consent"))
        add_field(record, "reference", (const char *)plain.data);
    else if (ends_with(kind, "step")) /* it would tell how each answer went */
        add_field(record, "evidence", "(held, and never shown)");
    else if (ends_with(kind, "text"))
        add_field(record, "text", (const char *)plain.data);
    else
        record->data = plain;
    return walk->visit(walk->context, record, err);
}

/* Times are in columns named as what happened then: "enrolled_ms". Durations are far smaller. */
static const char *as_text(char text[CLOCK_TEXT_SIZE], const char *name, struct db_value value)
{
    static const int64_t year_ms = 365LL * 24 * 3600 * 1000;
    if (value.type == DB_TEXT)
        return value.text;
    if (value.type == DB_REAL)
        snprintf(text, CLOCK_TEXT_SIZE, "%.7g", value.real);
    else if (ends_with(name, "_ms") && value.integer > year_ms)
        clock_format(text, value.integer);
    else
        snprintf(text, CLOCK_TEXT_SIZE, "%" PRId64, value.integer);
    return text;
}

static bool show_row(const struct walk *walk, const char *table, struct error *err)
{
    const struct db *db = walk->vault.tx->db;
    struct store_record record = {.table = table};
    char texts[RECORD_MAX_FIELDS][CLOCK_TEXT_SIZE];
    const int last = db_columns(db) - 1;
    const bool sealed = strcmp(db_column_name(db, last), "sealed") == 0;
    for (int i = 0; i <= last - sealed && i < RECORD_MAX_FIELDS; i++) {
        const char *name = db_column_name(db, i);
        add_field(&record, name, as_text(texts[i], name, db_column(db, i)));
    }
    if (!sealed || db_column(db, last).type != DB_BLOB)
        return walk->visit(walk->context, &record, err);

    const struct label label = {walk->vault.id.tenant, walk->vault.id.name, db_text(db, last - 1)};
    struct bytes plain = {0};
    const bool ok = seal_open(&plain, &walk->vault.key, label, db_blob(db, last), err) &&
                    show_secret(walk, &record, label.kind, plain, err);
    seal_discard(&plain);
    return ok;
}

static bool show_table(const struct walk *walk, const struct holding *holding, struct error *err)
{
    struct db *db = walk->vault.tx->db;
    const struct speaker_id id = walk->vault.id;
    bool ok = holding->how == HELD_BY_ROW
                  ? db_run(db, holding->rows, ARGS(INT(walk->vault.row)), err)
                  : db_run(db, holding->rows, ARGS(TEXT(id.tenant), TEXT(id.name)), err);
    while (ok && db_has_row(db))
        ok = show_row(walk, holding->table, err) && db_next(db, err);
    return ok;
}

static bool walk_tables(struct walk *walk, struct store_tx *tx, struct speaker_id id, bool by_name,
                        struct error *err)
{
    bool ok = vault_open(&walk->vault, tx, id, err);
    for (const struct holding *holding = store_holdings; ok && holding->table; holding++)
        if (holding->how == HELD_BY_ROW || (holding->how == HELD_BY_NAME && by_name))
            ok = show_table(walk, holding, err);
    vault_close(&walk->vault);
    return ok;
}

bool store_export(struct store_tx *tx, struct speaker_id id, record_visitor *visit, void *context,
                  struct error *err)
{
    return walk_tables(&(struct walk){.visit = visit, .context = context}, tx, id, true, err);
}

static bool ignore(void *context, const struct store_record *record, struct error *err)
{
    (void)context, (void)record, (void)err;
    return true;
}

bool store_check_secrets(struct store_tx *tx, struct speaker_id id, struct error *err)
{
    return walk_tables(&(struct walk){.visit = ignore}, tx, id, false, err);
}
