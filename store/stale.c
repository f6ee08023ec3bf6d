#include "store/stale.h"

#include "store/tx.h"

#include <stdio.h>

bool store_count_stale(struct store_tx *tx, const char *model_id, size_t *count, struct error *err)
{
    if (!db_run(tx->db, "SELECT count(*) FROM prints WHERE revision != 0 AND model_id != ?1",
                ARGS(TEXT(model_id)), err))
        return false;
    *count = (size_t)db_int(tx->db, 0);
    return true;
}

static bool find(struct db *db, const char *model_id, const struct store_stale *after,
                 struct error *err)
{
    return db_run(db,
                  "SELECT speaker, print, tenant, name FROM prints JOIN speakers ON id = speaker"
                  " WHERE (speaker, print) > (?2, ?3) AND revision != 0 AND model_id != ?1"
                  " AND ?4 = (SELECT coalesce(min(CASE watch WHEN 0 THEN 1 ELSE 0 END), 2)"
                  " FROM members JOIN speaker_groups g ON g.id = grp"
                  " WHERE members.speaker = prints.speaker)"
                  " ORDER BY speaker, print LIMIT 1",
                  ARGS(TEXT(model_id), INT(after->row), INT(after->print), INT(after->round)), err);
}

bool store_next_stale(struct store_tx *tx, const char *model_id, struct store_stale *place,
                      bool *found, struct error *err)
{
    struct db *db = tx->db;
    bool ok;
    while ((ok = find(db, model_id, place, err)) && !db_has_row(db) && place->round < STALE_OTHER)
        *place = (struct store_stale){.round = place->round + 1};
    if (!ok)
        return false;
    if (!(*found = db_has_row(db)))
        return true;
    place->row = db_int(db, 0);
    place->print = (enum store_print)db_int(db, 1);
    snprintf(place->tenant, sizeof place->tenant, "%s", db_text(db, 2));
    snprintf(place->name, sizeof place->name, "%s", db_text(db, 3));
    return true;
}
