/* A SQLite VFS over the usual one, for a disk that fills up or loses power.
 *
 * Before each write to FILE, it adds the old bytes and the new to FILE.unsynced, which a sync
 * empties. Once the process is dead, tests/faults.py drops any of those writes that it likes. */
#include "tests/faults.h"

#include <limits.h>
#include <sqlite3.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sqlite3_vfs *usual;

/* It follows the usual VFS's own structure. */
struct extra {
    const sqlite3_io_methods *usual;
    sqlite3_io_methods methods;
    char log[PATH_MAX];
};

static struct extra *extra_of(sqlite3_file *file)
{
    return (struct extra *)((char *)file + usual->szOsFile);
}

static int64_t size_of(sqlite3_file *file)
{
    sqlite3_int64 size = 0;
    file->pMethods->xFileSize(file, &size);
    return size;
}

/* With no `data`, the change is a truncation. */
static void log_change(sqlite3_file *file, int64_t at, const void *data, int64_t size)
{
    if (!faults->logs_unsynced)
        return;
    const int64_t file_size = size_of(file), tail = file_size > at ? file_size - at : 0;
    const int64_t header[] = {at, file_size, data && size < tail ? size : tail, size};
    enum { PIECE = 1 << 16 }; /* the usual VFS reads no more at once */
    static _Thread_local char old[PIECE];
    FILE *log = fopen(extra_of(file)->log, "ae");
    if (!log)
        abort();
    fwrite(header, sizeof header, 1, log);
    for (int64_t done = 0; done < header[2]; done += PIECE) {
        const int piece = header[2] - done < PIECE ? (int)(header[2] - done) : PIECE;
        file->pMethods->xRead(file, old, piece, at + done);
        fwrite(old, 1, (size_t)piece, log);
    }
    if (data)
        fwrite(data, 1, (size_t)size, log);
    if (fclose(log) != 0)
        abort();
}

static int write_file(sqlite3_file *file, const void *data, int size, sqlite3_int64 at)
{
    int64_t lacking = 0;
    const int64_t growth = faults->disk_is_limited ? at + size - size_of(file) : 0;
    if (growth > 0) {
        lacking = growth > faults->room ? growth - faults->room : 0;
        faults->room -= growth - lacking;
    }
    if (lacking >= size)
        return SQLITE_FULL;
    log_change(file, at, data, size - lacking);
    const int status = extra_of(file)->usual->xWrite(file, data, size - (int)lacking, at);
    return lacking ? SQLITE_FULL : status;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    log_change(file, size, NULL, 0);
    return extra_of(file)->usual->xTruncate(file, size);
}

static int sync_file(sqlite3_file *file, int flags)
{
    const int status = extra_of(file)->usual->xSync(file, flags);
    if (status == SQLITE_OK && !faults->ignores_syncs)
        unlink(extra_of(file)->log);
    return status;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *out)
{
    (void)vfs;
    const int status = usual->xOpen(usual, name, file, flags, out);
    if (status != SQLITE_OK || !(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
        return status;
    struct extra *extra = extra_of(file);
    extra->usual = file->pMethods;
    extra->methods = *file->pMethods;
    extra->methods.xWrite = write_file;
    extra->methods.xTruncate = truncate_file;
    extra->methods.xSync = sync_file;
    snprintf(extra->log, sizeof extra->log, "%s.unsynced", name);
    file->pMethods = &extra->methods;
    return SQLITE_OK;
}

__attribute__((constructor)) static void install(void)
{
    static sqlite3_vfs faulty;
    usual = sqlite3_vfs_find(NULL);
    faulty = *usual;
    faulty.zName = "faulty";
    faulty.szOsFile += sizeof(struct extra);
    faulty.xOpen = open_file;
    sqlite3_vfs_register(&faulty, 1);
}
