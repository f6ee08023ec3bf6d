#include "store/folder.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A new name is on disk only when the folder that holds it is. */
static bool sync_parent(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool ok = fsync(fd) == 0;
    close(fd);
    return ok;
}

bool folder_lock(int *fd, const char *folder, struct error *err)
{
    if (mkdir(folder, 0700) == 0 ? !sync_parent(folder) : errno != EEXIST)
        return FAIL(err, ERROR_PRECONDITION, "cannot make the state folder %s: %m", folder);
    *fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd < 0)
        return FAIL(err, ERROR_PRECONDITION, "cannot open the state folder %s: %m", folder);
    if (flock(*fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return FAIL(err, ERROR_PRECONDITION, "another vivd is already using %s", folder);
    return FAIL(err, ERROR_PRECONDITION, "cannot lock %s: %m", folder);
}

bool folder_path(char path[PATH_MAX], const char *folder, const char *name, struct error *err)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ||
           FAIL(err, ERROR_INVALID, "the state folder's path is too long");
}

bool folder_mark_shared(const char *folder, struct error *err)
{
    char path[PATH_MAX];
    return folder_path(path, folder, FOLDER_SHARED, err) &&
           folder_write_secret(path, "This folder's store is in PostgreSQL.", true, err);
}

bool folder_check_local(const char *folder, struct error *err)
{
    char path[PATH_MAX];
    return folder_path(path, folder, FOLDER_SHARED, err) &&
           (access(path, F_OK) != 0 ||
            FAIL(err, ERROR_PRECONDITION,
                 "the store is in PostgreSQL: name the database, or to use SQLite remove %s",
                 path));
}

bool folder_read_secret(char *line, size_t size, const char *path, struct error *err)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? -1 : read(fd, line, size - 1);
    if (length < 0) {
        error_set(err, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_PRECONDITION, "cannot read %s: %m",
                  path);
    } else {
        line[length] = '\0';
        line[strcspn(line, " \t\r\n")] = '\0';
    }
    if (fd >= 0)
        close(fd);
    return length >= 0;
}

bool folder_write_secret(const char *path, const char *line, bool replace, struct error *err)
{
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const int fd = mkostemp(draft, O_CLOEXEC);
    const bool ok = fd >= 0 && dprintf(fd, "%s\n", line) > (int)strlen(line) && fsync(fd) == 0 &&
                    (replace ? rename(draft, path) : link(draft, path)) == 0 && sync_parent(path);
    if (!ok)
        error_set(err, ERROR_PRECONDITION, "cannot write %s: %m", path);
    if (fd >= 0) {
        close(fd);
        unlink(draft);
    }
    return ok;
}

bool folder_rename(const char *from, const char *to, struct error *err)
{
    return (rename(from, to) == 0 && sync_parent(to)) ||
           FAIL(err, ERROR_PRECONDITION, "cannot rename %s to %s: %m", from, to);
}

bool folder_write_key(const char *path, const struct key *key, bool replace, struct error *err)
{
    char hex[2 * sizeof key->data + 1];
    OPENSSL_buf2hexstr_ex(hex, sizeof hex, NULL, key->data, sizeof key->data, 0);
    const bool ok = folder_write_secret(path, hex, replace, err);
    explicit_bzero(hex, sizeof hex);
    return ok;
}

static bool make_key(struct key *out, const char *path, struct error *err)
{
    if (!seal_random(out->data, sizeof out->data, err) || !folder_write_key(path, out, false, err))
        return false;
    log_info("made the key %s: back it up, since no voiceprint can be read without it", path);
    return true;
}

bool folder_key(struct key *out, const char *path, bool may_make, struct error *err)
{
    char hex[4 * sizeof out->data];
    if (!folder_read_secret(hex, sizeof hex, path, err)) {
        if (err->code != ERROR_NOT_FOUND)
            return false;
        if (may_make)
            return make_key(out, path, err);
        return FAIL(err, ERROR_PRECONDITION,
                    "the key %s is missing, and the database can't be read without it: restore it",
                    path);
    }
    size_t size = 0;
    const bool ok = OPENSSL_hexstr2buf_ex(out->data, sizeof out->data, &size, hex, 0) &&
                    size == sizeof out->data;
    explicit_bzero(hex, sizeof hex);
    return ok || FAIL(err, ERROR_PRECONDITION, "the key %s isn't 64 hexadecimal digits", path);
}
