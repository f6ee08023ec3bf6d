/* Replacing the master key. Wherever a crash falls, KEY or KEY.next opens the database:
 *
 *     write KEY.next ─▶ copy KEY to KEY.retired-TIME ─▶ commit ─▶ rename KEY.next to KEY
 */
#include "base/clock.h"
#include "store/cluster.h"
#include "store/master_key.h"
#include "store/vault.h"
#include "store/visit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each is overwritten where it lies, at the same size, so that no page keeps the old one. */
static bool reseal_keys(struct visit *visit, const struct key *new_key, struct error *err)
{
    struct db *db = visit->tx.db;
    for (int64_t row = 0; db_run(db,
                                 "SELECT id, tenant, name, sealed FROM speakers JOIN speaker_keys"
                                 " USING (id) WHERE id > ?1 ORDER BY id LIMIT 1",
                                 ARGS(INT(row)), err);) {
        if (!db_has_row(db))
            return true;
        row = db_int(db, 0);
        const struct label label =
            vault_key_label((struct speaker_id){.tenant = db_text(db, 1), .name = db_text(db, 2)});
        struct bytes plain = {0}, sealed = {0};
        const bool ok =
            (seal_open(&plain, &visit->key, label, db_blob(db, 3), err) ||
             FAIL_WITHIN(err, "speaker \"%s\" of \"%s\"", label.speaker, label.tenant)) &&
            seal(&sealed, new_key, label, plain, err) &&
            db_run(db, "UPDATE speaker_keys SET sealed = ?2 WHERE id = ?1",
                   ARGS(INT(row), BLOB(sealed)), err);
        seal_discard(&plain);
        free(sealed.data);
        if (!ok)
            break;
    }
    return false;
}

/* All but the commit. */
static bool prepare(struct visit *visit, const struct key *new_key, struct error *err)
{
    struct db *db = visit->tx.db;
    return db_start_writing(db, err) && db_begin_writing(db, NULL, 0, err) &&
           reseal_keys(visit, new_key, err) && master_key_record(db, new_key, err) &&
           (!db_is_shared(db) || cluster_count_erasure(db, err)) &&
           visit_audit(visit, "rotate_key", NULL, err);
}

/* Backups from before the rotation still need the old key, so it is never destroyed here. */
static bool retire(const struct visit *visit, char retired[PATH_MAX], struct error *err)
{
    char time[CLOCK_TEXT_SIZE];
    clock_format(time, clock_unix_ms());
    return (snprintf(retired, PATH_MAX, "%s.retired-%s", visit->key_path, time) < PATH_MAX ||
            FAIL(err, ERROR_INVALID, "the key's path is too long")) &&
           folder_write_key(retired, &visit->key, false, err);
}

static bool rotate_in_place(struct visit *visit, struct key *new_key, char retired[PATH_MAX],
                            struct error *err)
{
    char next[PATH_MAX];
    return master_key_next_path(next, visit->key_path, err) &&
           seal_random(new_key->data, sizeof new_key->data, err) && prepare(visit, new_key, err) &&
           folder_write_key(next, new_key, true, err) && retire(visit, retired, err) &&
           db_run(visit->tx.db, "COMMIT", NULL, err) && folder_rename(next, visit->key_path, err);
}

static bool rotate_to(struct visit *visit, struct key *new_key, const char *path, struct error *err)
{
    return folder_key(new_key, path, access(path, F_OK) != 0, err) &&
           (memcmp(new_key->data, visit->key.data, sizeof new_key->data) != 0 ||
            FAIL(err, ERROR_INVALID, "%s holds the present key", path)) &&
           prepare(visit, new_key, err) && db_run(visit->tx.db, "COMMIT", NULL, err);
}

bool store_rotate_key(const struct care *care, const char *new_key_path, char retired[PATH_MAX],
                      struct error *err)
{
    struct visit visit;
    struct key new_key;
    *retired = '\0';
    const bool ok =
        visit_begin(&visit, care, true, err) && visit_open_store(&visit, err) &&
        master_key_recover(&visit.key, visit.tx.db, visit.key_path, err) &&
        (new_key_path ? rotate_to(&visit, &new_key, new_key_path, err)
                      : rotate_in_place(&visit, &new_key, retired, err)) &&
        (db_purge(visit.tx.db, err) ||
         FAIL_WITHIN(err,
                     "rotated, but the old key opens parts of the files until the next start"));
    explicit_bzero(&new_key, sizeof new_key);
    visit_end(&visit);
    return ok;
}
