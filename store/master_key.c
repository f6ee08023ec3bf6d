#include "store/master_key.h"

#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct label check_label = {"", "", "key check"};

bool master_key_check(const struct key *key, struct db *db, const char *name, struct error *err)
{
    struct bytes nothing = {0};
    if (!db_run(db, "SELECT sealed FROM key_check", NULL, err))
        return false;
    if (!db_has_row(db))
        return FAIL(err, ERROR_CORRUPT, "the database has lost its record of the key");
    if (!seal_open(&nothing, key, check_label, db_blob(db, 0), err) && err->code == ERROR_CORRUPT)
        error_set(err, ERROR_PRECONDITION, "%s is not the key of this database", name);
    free(nothing.data);
    return nothing.data != NULL;
}

bool master_key_read(struct key *out, struct db *db, const char *path, struct error *err)
{
    return folder_key(out, path, false, err) && master_key_check(out, db, path, err);
}

bool master_key_next_path(char next[PATH_MAX], const char *path, struct error *err)
{
    return snprintf(next, PATH_MAX, "%s.next", path) < PATH_MAX ||
           FAIL(err, ERROR_INVALID, "the key's path is too long");
}

bool master_key_recover(struct key *out, struct db *db, const char *path, struct error *err)
{
    char next[PATH_MAX];
    if (!master_key_next_path(next, path, err))
        return false;
    if (access(next, F_OK) != 0 || !master_key_read(out, db, next, err))
        return master_key_read(out, db, path, err);
    log_info("finishing the rotation of the key %s", path);
    return folder_rename(next, path, err);
}

bool master_key_record(struct db *db, const struct key *key, struct error *err)
{
    struct bytes sealed = {0};
    const bool ok = seal(&sealed, key, check_label, (struct bytes){0}, err) &&
                    db_run(db, "DELETE FROM key_check", NULL, err) &&
                    db_run(db, "INSERT INTO key_check VALUES (?1)", ARGS(BLOB(sealed)), err);
    free(sealed.data);
    return ok;
}
