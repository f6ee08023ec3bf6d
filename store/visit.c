#include "store/visit.h"

#include "base/text.h"
#include "store/folder.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Files that another user made there, root too, would be closed to the daemon. */
static bool check_owner(int lock, const char *folder, struct error *err)
{
    struct stat status;
    if (fstat(lock, &status) != 0)
        return FAIL_ERRNO(err, folder);
    return status.st_uid == geteuid() ||
           FAIL(err, ERROR_DENIED, "run this as the user who owns %s", folder);
}

bool visit_begin(struct visit *out, const struct care *care, bool alone, struct error *err)
{
    *out = (struct visit){.care = care, .lock = -1, .tx.key = &out->key};
    if (care->key_path)
        snprintf(out->key_path, sizeof out->key_path, "%s", care->key_path);
    return folder_path(out->database, care->folder, FOLDER_DATABASE, err) &&
           (care->key_path || folder_path(out->key_path, care->folder, FOLDER_KEY, err)) &&
           (!alone || (folder_lock(&out->lock, care->folder, err) &&
                       check_owner(out->lock, care->folder, err)));
}

bool visit_open(struct visit *visit, const char *path, struct error *err)
{
    if (access(path, R_OK) != 0)
        return FAIL_ERRNO(err, path);
    return (db_open(&visit->tx.db, path, err) && schema_check(visit->tx.db, err)) ||
           FAIL_WITHIN(err, "%s", path);
}

bool visit_connect(struct visit *visit, struct error *err)
{
    enum { TIMEOUT_MS = 30000 };
    return db_connect(&visit->tx.db,
                      &(struct db_server){.address = visit->care->database, TIMEOUT_MS}, err);
}

bool visit_open_store(struct visit *visit, struct error *err)
{
    if (!visit->care->database)
        return folder_check_local(visit->care->folder, err) &&
               visit_open(visit, visit->database, err);
    return visit_connect(visit, err) && db_attend(visit->tx.db, visit->lock >= 0, err) &&
           schema_check(visit->tx.db, err);
}

bool visit_audit(struct visit *visit, const char *action, const char *detail, struct error *err)
{
    const struct store_audit row = {.speaker.tenant = STORE_DEFAULT_TENANT,
                                    .action = action,
                                    .actor = visit->care->actor,
                                    .detail = detail};
    return store_add_audit(&visit->tx, &row, err);
}

void visit_end(struct visit *visit)
{
    db_close(visit->tx.db);
    if (visit->lock >= 0)
        close(visit->lock);
    explicit_bzero(&visit->key, sizeof visit->key);
}
