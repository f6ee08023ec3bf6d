#include "store/lockouts.h"

#include "store/tx.h"

#define VALUES(row)                                                                                \
    INT((row)->failures), INT((row)->until_ms), INT((row)->held), INT((row)->held_until_ms)
#define UNCHANGED                                                                                  \
    " WHERE speaker = ?1 AND failures = ?2 AND until_ms = ?3 AND held = ?4 AND held_until_ms = ?5"

static bool is_blank(const struct store_lockout *row)
{
    return row->failures == 0 && row->held == 0;
}

bool store_get_lockout(struct store_tx *tx, struct speaker_id id, struct store_lockout *out,
                       struct error *err)
{
    struct db *db = tx->db;
    *out = (struct store_lockout){0};
    if (!db_run(db,
                "SELECT id, failures, until_ms, held, held_until_ms"
                " FROM speakers LEFT JOIN lockouts ON speaker = id WHERE tenant = ?1 AND name = ?2",
                ARGS(TEXT(id.tenant), TEXT(id.name)), err))
        return false;
    if (db_has_row(db))
        *out = (struct store_lockout){db_int(db, 0), (unsigned)db_int(db, 1), db_int(db, 2),
                                      (unsigned)db_int(db, 3), db_int(db, 4)};
    return true;
}

static bool swap(struct db *db, const struct store_lockout *before,
                 const struct store_lockout *after, struct error *err)
{
    const struct db_value speaker = INT(before->speaker);
    if (is_blank(before))
        return db_run(db, "INSERT INTO lockouts VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
                      ARGS(speaker, VALUES(after)), err);
    if (is_blank(after))
        return db_run(db, "DELETE FROM lockouts" UNCHANGED, ARGS(speaker, VALUES(before)), err);
    return db_run(
        db,
        "UPDATE lockouts SET failures = ?6, until_ms = ?7, held = ?8, held_until_ms = ?9" UNCHANGED,
        ARGS(speaker, VALUES(before), VALUES(after)), err);
}

bool store_swap_lockout(struct store_tx *tx, const struct store_lockout *before,
                        const struct store_lockout *after, bool *done, struct error *err)
{
    *done = !before->speaker || (is_blank(before) && is_blank(after));
    if (*done)
        return true;
    if (!swap(tx->db, before, after, err))
        return false;
    *done = db_changes(tx->db) > 0;
    return true;
}

bool store_unlock(struct store_tx *tx, struct speaker_id id, struct error *err)
{
    struct store_lockout row;
    return store_get_lockout(tx, id, &row, err) && (row.speaker || speakers_unknown(id, err)) &&
           db_run(tx->db, "DELETE FROM lockouts WHERE speaker = ?1", ARGS(INT(row.speaker)), err);
}

bool lockouts_start(struct store_tx *tx, struct error *err)
{
    return db_run(tx->db, "DELETE FROM lockouts WHERE failures = 0", NULL, err) &&
           db_run(tx->db, "UPDATE lockouts SET held = 0 WHERE held > 0", NULL, err);
}
