#include "store/audit.h"

#include "base/clock.h"
#include "store/tx.h"

#include <stdio.h>
#include <string.h>

enum { MOST_EXAMINED = 10000 }; /* a few milliseconds' worth */

bool store_add_audit(struct store_tx *tx, const struct store_audit *row, struct error *err)
{
    const struct db_value score = row->scored ? REAL(row->score) : TEXT(NULL);
    return db_run(tx->db,
                  "INSERT INTO audit (time_ms, tenant, speaker, action, call_id, transport,"
                  " verdict, reason, model_id, score, speech_ms, actor, detail)"
                  " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
                  ARGS(INT(clock_unix_ms()), TEXT(row->speaker.tenant), TEXT(row->speaker.name),
                       TEXT(row->action), TEXT(row->call_id), TEXT(row->transport),
                       TEXT(row->verdict), TEXT(row->reason), TEXT(row->model_id), score,
                       INT(row->speech_ms), TEXT(row->actor), TEXT(row->detail)),
                  err) ||
           tenants_explain(row->speaker.tenant, err);
}

static struct store_audit read_row(const struct db *db, const char *tenant)
{
    const struct db_value score = db_column(db, 11);
    return (struct store_audit){.speaker = {.tenant = tenant, .name = db_text(db, 2)},
                                .action = db_text(db, 3),
                                .actor = db_text(db, 4),
                                .detail = db_text(db, 5),
                                .call_id = db_text(db, 6),
                                .transport = db_text(db, 7),
                                .verdict = db_text(db, 8),
                                .reason = db_text(db, 9),
                                .model_id = db_text(db, 10),
                                .scored = score.type == DB_REAL,
                                .score = score.type == DB_REAL ? score.real : 0,
                                .speech_ms = (unsigned)db_int(db, 12)};
}

static bool allows(const char *wanted, const char *value)
{
    return !*wanted || strcmp(wanted, value) == 0;
}

#define SEARCH(condition)                                                                          \
    "SELECT time_ms, id, speaker, action, actor, detail, call_id, transport, verdict, reason,"     \
    " model_id, score, speech_ms FROM audit WHERE tenant = ?1 AND " condition                      \
    " AND time_ms BETWEEN ?3 AND ?4 AND (time_ms < ?4 OR id < ?5) ORDER BY time_ms DESC, id DESC"  \
    " LIMIT ?6"

/* What has no index is matched here, where the rows that don't match can be counted too. */
bool store_search_audit(struct store_tx *tx, struct audit_search *search, audit_visitor *visit,
                        void *context, struct error *err)
{
    struct db *db = tx->db;
    const bool sifts = *search->action || *search->verdict || *search->actor || *search->call_id;
    const size_t most = sifts || search->limit > MOST_EXAMINED ? MOST_EXAMINED : search->limit;
    bool ok = db_run(db, *search->speaker ? SEARCH("speaker = ?2") : SEARCH("?2 = ''"),
                     ARGS(TEXT(search->tenant), TEXT(search->speaker), INT(search->since_ms),
                          INT(search->before.time_ms), INT(search->before.id), INT(most + 1)),
                     err);
    for (size_t found = 0, examined = 0;
         ok && db_has_row(db) && found < search->limit && examined < MOST_EXAMINED; examined++) {
        const struct store_audit row = read_row(db, search->tenant);
        const bool matches =
            allows(search->action, row.action) && allows(search->verdict, row.verdict) &&
            allows(search->actor, row.actor) && allows(search->call_id, row.call_id);
        search->before = (struct audit_place){db_int(db, 0), db_int(db, 1)};
        found += matches;
        ok = (!matches || visit(context, search->before, &row, err)) && db_next(db, err);
    }
    search->finished = ok && !db_has_row(db);
    return ok;
}

bool store_expire_audit(struct store_tx *tx, int64_t before_ms, bool *more, struct error *err)
{
    struct db *db = tx->db;
    char tenant[STORE_NAME_SIZE], time[CLOCK_TEXT_SIZE], detail[2 * CLOCK_TEXT_SIZE + 16];
    if (!db_run(db,
                "SELECT name FROM tenants WHERE EXISTS"
                " (SELECT 1 FROM audit WHERE tenant = name AND time_ms < ?1) LIMIT 1",
                ARGS(INT(before_ms)), err))
        return false;
    *more = db_has_row(db);
    if (!*more)
        return true;
    snprintf(tenant, sizeof tenant, "%s", db_text(db, 0));
    if (!db_run(db,
                "DELETE FROM audit WHERE id IN (SELECT id FROM audit"
                " WHERE tenant = ?1 AND time_ms < ?2 ORDER BY time_ms LIMIT ?3)",
                ARGS(TEXT(tenant), INT(before_ms), INT(STORE_AUDIT_BATCH)), err))
        return false;
    clock_format(time, before_ms);
    snprintf(detail, sizeof detail, "%d from before %s", (int)db_changes(db), time);
    const struct store_audit row = {.speaker.tenant = tenant,
                                    .action = "expire_audit",
                                    .actor = STORE_OWN_ACTOR,
                                    .detail = detail};
    return store_add_audit(tx, &row, err);
}
