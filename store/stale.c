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

bool store_next_stale(struct store_tx *tx, const char *model_id, struct store_stale *place,
                      bool *found, struct error *err)
{
    struct db *db = tx->db;
    if (!db_run(db,
                "SELECT speaker, print, tenant, name FROM prints JOIN speakers ON id = speaker"
                " WHERE (speaker, print) > (?2, ?3) AND revision != 0 AND model_id != ?1"
                " ORDER BY speaker, print LIMIT 1",
                ARGS(TEXT(model_id), INT(place->row), INT(place->print)), err))
        return false;
    if (!(*found = db_has_row(db)))
        return true;
    place->row = db_int(db, 0);
    place->print = (enum store_print)db_int(db, 1);
    snprintf(place->tenant, sizeof place->tenant, "%s", db_text(db, 2));
    snprintf(place->name, sizeof place->name, "%s", db_text(db, 3));
    return true;
}
