/* Backing up and restoring. */
#include "base/text.h"
#include "store/folder.h"
#include "store/visit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool check_absent(const char *path, struct error *err)
{
    return access(path, F_OK) != 0 ||
           FAIL(err, ERROR_EXISTS, "%s already exists, and is never written over", path);
}

static bool check_local(const struct care *care, const char *tool, struct error *err)
{
    return folder_check_local(care->folder, err) ||
           FAIL(err, err->code, "the store of %s is in PostgreSQL: use %s", care->folder, tool);
}

/* The copy has another name until it is whole, and on disk. */
static bool copy(struct db *db, const char *path, struct error *err)
{
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(err, path);
    const bool ok = (db_copy(db, draft, err) || FAIL_WITHIN(err, "%s", path)) &&
                    (fsync(fd) == 0 || FAIL_ERRNO(err, path)) && check_absent(path, err) &&
                    folder_rename(draft, path, err);
    close(fd);
    if (!ok)
        unlink(draft);
    return ok;
}

bool store_backup(const struct care *care, const char *path, struct error *err)
{
    struct visit visit;
    const bool ok = visit_begin(&visit, care, false, err) && check_local(care, "pg_dump", err) &&
                    check_absent(path, err) && visit_open(&visit, visit.database, err) &&
                    copy(visit.tx.db, path, err);
    visit_end(&visit);
    return ok;
}

static bool audit(struct visit *visit, const char *action, const char *detail, struct error *err)
{
    return visit_open(visit, visit->database, err) && db_start_writing(visit->tx.db, err) &&
           visit_audit(visit, action, detail, err);
}

bool store_audit_care(const struct care *care, const char *action, const char *detail,
                      struct error *err)
{
    struct visit visit;
    const bool ok = visit_begin(&visit, care, true, err) && audit(&visit, action, detail, err);
    visit_end(&visit);
    return ok;
}

/* A log that an earlier database left behind would be played into the restored one. */
static bool check_vacant(const struct visit *visit, struct error *err)
{
    char log[PATH_MAX];
    return check_absent(visit->database, err) &&
           folder_path(log, visit->care->folder, FOLDER_DATABASE "-wal", err) &&
           check_absent(log, err);
}

bool store_restore(const struct care *care, const char *backup, struct check_report *report,
                   struct error *err)
{
    struct visit visit;
    bool ok = visit_begin(&visit, care, true, err) && check_local(care, "pg_restore", err) &&
              check_vacant(&visit, err) && store_check(care, backup, report, err) &&
              visit_open(&visit, backup, err) && copy(visit.tx.db, visit.database, err);
    db_close(visit.tx.db);
    visit.tx.db = NULL;
    ok = ok && (audit(&visit, "restore", backup, err) ||
                FAIL_WITHIN(err, "restored, but missing from the audit trail"));
    visit_end(&visit);
    return ok;
}
