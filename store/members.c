/* The seats of groups. Triggers in the schema stamp each change, and empty an erased speaker's. */
#include "store/groups.h"
#include "store/vault.h"

#include <stdio.h>
#include <stdlib.h>

static struct label sketch_label(struct speaker_id id)
{
    return (struct label){id.tenant, id.name, "sketch"};
}

/* Row 0 is nobody's, so an unknown speaker is in no group. */
static bool find_row(int64_t *row, struct store_tx *tx, struct speaker_id id, struct error *err)
{
    if (!db_run(tx->db, "SELECT id FROM speakers WHERE tenant = ?1 AND name = ?2",
                ARGS(TEXT(id.tenant), TEXT(id.name)), err))
        return false;
    *row = db_has_row(tx->db) ? db_int(tx->db, 0) : 0;
    return true;
}

static bool add_seat(int64_t *seat, struct db *db, int64_t group, struct error *err)
{
    if (!db_run(db, "UPDATE speaker_groups SET seats = seats + 1 WHERE id = ?1 RETURNING seats - 1",
                ARGS(INT(group)), err))
        return false;
    *seat = db_int(db, 0);
    if (*seat >= STORE_MAX_MEMBERS)
        return FAIL(err, ERROR_PRECONDITION, "a group may have %d members", STORE_MAX_MEMBERS);
    return db_run(db, "INSERT INTO members (grp, seat) VALUES (?1, ?2)",
                  ARGS(INT(group), INT(*seat)), err);
}

static bool find_seat(int64_t *seat, struct db *db, int64_t group, struct error *err)
{
    if (!db_run(db, "SELECT seat FROM members WHERE speaker IS NULL AND grp = ?1 LIMIT 1",
                ARGS(INT(group)), err))
        return false;
    if (!db_has_row(db))
        return add_seat(seat, db, group, err);
    *seat = db_int(db, 0);
    return true;
}

bool store_add_member(struct store_tx *tx, int64_t group, struct speaker_id id, bool *changed,
                      struct error *err)
{
    struct db *db = tx->db;
    int64_t row = 0, seat = 0;
    if (!find_row(&row, tx, id, err) || !(row || speakers_unknown(id, err)) ||
        !db_run(db, "SELECT 1 FROM members WHERE speaker = ?1 AND grp = ?2",
                ARGS(INT(row), INT(group)), err))
        return false;
    *changed = !db_has_row(db);
    tx->notifies |= *changed;
    return !*changed || (find_seat(&seat, db, group, err) &&
                         db_run(db, "UPDATE members SET speaker = ?3 WHERE grp = ?1 AND seat = ?2",
                                ARGS(INT(group), INT(seat), INT(row)), err));
}

bool store_remove_member(struct store_tx *tx, int64_t group, struct speaker_id id, bool *changed,
                         struct error *err)
{
    int64_t row = 0;
    if (!find_row(&row, tx, id, err) || !(row || speakers_unknown(id, err)) ||
        !db_run(tx->db,
                "UPDATE members SET speaker = NULL, model_id = NULL, sealed = NULL"
                " WHERE speaker = ?1 AND grp = ?2",
                ARGS(INT(row), INT(group)), err))
        return false;
    *changed = db_changes(tx->db) > 0;
    tx->notifies |= *changed;
    return true;
}

bool store_get_member_count(struct store_tx *tx, int64_t group, size_t *count, struct error *err)
{
    if (!db_run(tx->db,
                "SELECT seats - (SELECT count(*) FROM members WHERE speaker IS NULL AND grp = ?1)"
                " FROM speaker_groups WHERE id = ?1",
                ARGS(INT(group)), err))
        return false;
    *count = db_has_row(tx->db) ? (size_t)db_int(tx->db, 0) : 0;
    return true;
}

bool store_list_members(struct store_tx *tx, int64_t group, struct speaker_id after,
                        char (*out)[STORE_NAME_SIZE], size_t limit, size_t *count,
                        struct error *err)
{
    bool ok = db_run(tx->db,
                     "SELECT name FROM speakers WHERE tenant = ?1 AND name > ?2 AND EXISTS"
                     " (SELECT 1 FROM members WHERE speaker = id AND grp = ?3)"
                     " ORDER BY name LIMIT ?4",
                     ARGS(TEXT(after.tenant), TEXT(after.name), INT(group), INT(limit)), err);
    for (*count = 0; ok && db_has_row(tx->db); ok = db_next(tx->db, err))
        snprintf(out[(*count)++], STORE_NAME_SIZE, "%s", db_text(tx->db, 0));
    return ok;
}

bool store_get_membership(struct store_tx *tx, struct speaker_id id, bool *member,
                          struct error *err)
{
    if (!db_run(tx->db,
                "SELECT 1 FROM speakers JOIN members ON speaker = id"
                " WHERE tenant = ?1 AND name = ?2 LIMIT 1",
                ARGS(TEXT(id.tenant), TEXT(id.name)), err))
        return false;
    *member = db_has_row(tx->db);
    return true;
}

bool store_put_sketch(struct store_tx *tx, struct speaker_id id, const char *model_id,
                      struct bytes sketch, bool renewed, struct error *err)
{
    struct vault vault;
    struct bytes sealed = {0};
    tx->notifies = true;
    const bool ok = vault_open(&vault, tx, id, err) && (vault.row || speakers_unknown(id, err)) &&
                    seal(&sealed, &vault.key, sketch_label(id), sketch, err) &&
                    db_run(tx->db,
                           "UPDATE members SET model_id = ?2, sealed = ?3"
                           " WHERE speaker = ?1 AND (?4 = 1 OR coalesce(model_id, '') != ?2)",
                           ARGS(INT(vault.row), TEXT(model_id), BLOB(sealed), INT(renewed)), err);
    free(sealed.data);
    vault_close(&vault);
    return ok;
}

/* One member's damage must not stop the search of all the others. */
static bool open_sketch(struct bytes *out, struct store_tx *tx, struct error *err)
{
    const struct db *db = tx->db;
    struct vault vault = {.tx = tx, .id = {db_text(db, 3), db_text(db, 4), PRINT_PHRASE}};
    const bool ok = vault_unlock(&vault, db_blob(db, 5), err) &&
                    seal_open(out, &vault.key, sketch_label(vault.id), db_blob(db, 6), err);
    vault_close(&vault);
    return ok || err->code == ERROR_CORRUPT;
}

bool store_list_seats(struct store_tx *tx, int64_t group, int64_t since, const char *model_id,
                      void (*visit)(void *context, const struct store_seat *seat), void *context,
                      struct error *err)
{
    struct db *db = tx->db;
    bool ok = db_run(db,
                     "SELECT seat, speaker, CASE WHEN model_id = ?3 THEN 1 END,"
                     " tenant, name, speaker_keys.sealed, members.sealed FROM members"
                     " LEFT JOIN speakers ON speakers.id = speaker"
                     " LEFT JOIN speaker_keys ON speaker_keys.id = speaker"
                     " WHERE grp = ?1 AND changed > ?2",
                     ARGS(INT(group), INT(since), TEXT(model_id)), err);
    for (; ok && db_has_row(db); ok = db_next(db, err)) {
        struct store_seat seat = {(size_t)db_int(db, 0), .taken = db_int(db, 1) != 0};
        if (db_int(db, 2) && !open_sketch(&seat.sketch, tx, err))
            return false;
        visit(context, &seat);
        seal_discard(&seat.sketch);
    }
    return ok;
}

bool store_get_seated(struct store_tx *tx, int64_t group, size_t seat, char name[STORE_NAME_SIZE],
                      struct error *err)
{
    if (!db_run(
            tx->db,
            "SELECT name FROM members JOIN speakers ON id = speaker WHERE grp = ?1 AND seat = ?2",
            ARGS(INT(group), INT(seat)), err))
        return false;
    if (!db_has_row(tx->db))
        return FAIL(err, ERROR_CORRUPT, "a member of the group is missing");
    snprintf(name, STORE_NAME_SIZE, "%s", db_text(tx->db, 0));
    return true;
}
