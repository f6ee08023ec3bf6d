#include "store/driver.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 3000, PURGE_TIMEOUT_MS = 5 };

struct connection {
    struct db db;
    sqlite3 *handle;
    sqlite3_stmt *current;
    sqlite3_stmt *prepared[DB_MAX_STATEMENTS];
};

static struct connection *own(const struct db *db)
{
    return OWNER(db, struct connection, db);
}

static enum error_code code_of(int status)
{
    if (status == SQLITE_CONSTRAINT_FOREIGNKEY)
        return ERROR_NOT_FOUND;
    if (status == SQLITE_CONSTRAINT_PRIMARYKEY || status == SQLITE_CONSTRAINT_UNIQUE)
        return ERROR_EXISTS;
    switch (status & 0xff) {
    case SQLITE_FULL:
    case SQLITE_NOMEM:
        return ERROR_EXHAUSTED;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return ERROR_CORRUPT;
    case SQLITE_BUSY:
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        return ERROR_UNAVAILABLE;
    default:
        return ERROR_INTERNAL;
    }
}

static bool check(const struct db *db, int status, struct error *err)
{
    return status == SQLITE_OK ||
           FAIL(err, code_of(status), "database: %s", sqlite3_errmsg(own(db)->handle));
}

static void end_statement(struct db *db)
{
    sqlite3_reset(own(db)->current);
    own(db)->current = NULL;
    db->has_row = false;
}

static bool run_script(struct db *db, const char *script, struct error *err)
{
    end_statement(db);
    return check(db, sqlite3_exec(own(db)->handle, script, NULL, NULL, NULL), err);
}

static bool only_read(struct db *db, struct error *err)
{
    /* Every commit empties a reader's cache, so a large one would only hold memory. */
    return run_script(db, "PRAGMA query_only = ON; PRAGMA cache_size = 64", err);
}

static bool start_writing(struct db *db, struct error *err)
{
    sqlite3_db_config(own(db)->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return run_script(db,
                      "PRAGMA journal_mode = WAL;"
                      "PRAGMA synchronous = FULL;" /* else a WAL commit can be lost with power */
                      "PRAGMA secure_delete = ON;"
                      "PRAGMA temp_store = MEMORY;" /* savepoints would spill pages into /tmp */
                      "PRAGMA journal_size_limit = 16777216;" /* a long read makes the log grow */
                      "PRAGMA foreign_keys = ON",
                      err);
}

static void close_connection(struct db *db)
{
    for (size_t i = 0; i < db->statement_count; i++)
        sqlite3_finalize(own(db)->prepared[i]);
    sqlite3_close(own(db)->handle);
    free(own(db));
}

static bool prepare(struct db *db, const char *sql, struct error *err)
{
    struct connection *connection = own(db);
    size_t number = 0;
    if (!db_find_statement(db, sql, &number, err))
        return false;
    if (number == db->statement_count) {
        const int status =
            sqlite3_prepare_v3(connection->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                               &connection->prepared[number], NULL);
        if (!check(db, status, err))
            return false;
        db->statements[db->statement_count++] = sql;
    }
    connection->current = connection->prepared[number];
    return true;
}

static int bind_value(sqlite3_stmt *statement, int index, const struct db_value *value)
{
    switch (value->type) {
    case DB_INT:
        return sqlite3_bind_int64(statement, index, value->integer);
    case DB_REAL:
        return sqlite3_bind_double(statement, index, value->real);
    case DB_TEXT:
        return sqlite3_bind_text(statement, index, value->text, -1, SQLITE_STATIC);
    case DB_BLOB:
        return sqlite3_bind_blob64(statement, index, value->blob.data, value->blob.size,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static bool run(struct db *db, const char *sql, const struct db_value *args, struct error *err)
{
    end_statement(db);
    if (!prepare(db, sql, err))
        return false;
    for (int i = 0; args && args[i].type != DB_END; i++)
        if (!check(db, bind_value(own(db)->current, i + 1, &args[i]), err))
            return false;
    return db_next(db, err);
}

/* Reading a text may allocate, and would then pass off a lack of memory as an empty one. */
static bool load_texts(const struct db *db, struct error *err)
{
    for (int i = db_columns(db); i-- > 0;)
        if (sqlite3_column_type(own(db)->current, i) == SQLITE_TEXT &&
            !sqlite3_column_text(own(db)->current, i))
            return FAIL_MEMORY(err);
    return true;
}

static bool next(struct db *db, struct error *err)
{
    const int status = sqlite3_step(own(db)->current);
    db->has_row = status == SQLITE_ROW;
    db->changes = sqlite3_changes64(own(db)->handle);
    return db->has_row ? load_texts(db, err) : status == SQLITE_DONE || check(db, status, err);
}

static int columns(const struct db *db)
{
    return sqlite3_column_count(own(db)->current);
}

static const char *column_name(const struct db *db, int column)
{
    return sqlite3_column_name(own(db)->current, column);
}

static struct db_value column_value(const struct db *db, int column)
{
    sqlite3_stmt *row = own(db)->current;
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_INTEGER:
        return INT(sqlite3_column_int64(row, column));
    case SQLITE_FLOAT:
        return REAL(sqlite3_column_double(row, column));
    case SQLITE_BLOB: {
        uint8_t *data = (uint8_t *)sqlite3_column_blob(row, column);
        return BLOB(((struct bytes){data, data ? (size_t)sqlite3_column_bytes(row, column) : 0}));
    }
    default:
        return TEXT((const char *)sqlite3_column_text(row, column));
    }
}

static bool begin_reading(struct db *db, struct error *err)
{
    return db_run(db, "BEGIN", NULL, err);
}

static bool begin_writing(struct db *db, const int64_t *subjects, size_t count, struct error *err)
{
    (void)subjects, (void)count;
    return db_run(db, "BEGIN IMMEDIATE", NULL, err);
}

static void rollback(struct db *db)
{
    struct error ignored;
    end_statement(db);
    if (!sqlite3_get_autocommit(own(db)->handle))
        db_run(db, "ROLLBACK", NULL, &ignored);
}

static bool read_version(struct db *db, int *version, struct error *err)
{
    if (!db_run(db, "PRAGMA user_version", NULL, err))
        return false;
    *version = (int)db_int(db, 0);
    return true;
}

static bool migrate(struct db *db, const char *script, int version, struct error *err)
{
    char record[64];
    snprintf(record, sizeof record, "PRAGMA user_version = %d", version);
    return run_script(db, script, err) && run_script(db, record, err);
}

/* secure_delete zeroes the newest copy of a page, but the log holds the older ones. */
static bool purge(struct db *db, struct error *err)
{
    end_statement(db);
    sqlite3_busy_timeout(own(db)->handle, PURGE_TIMEOUT_MS);
    const int status =
        sqlite3_wal_checkpoint_v2(own(db)->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(own(db)->handle, BUSY_TIMEOUT_MS);
    if ((status & 0xff) == SQLITE_BUSY)
        return FAIL(err, ERROR_DEADLINE, "a backup or another long read is in progress");
    if (!check(db, status, err))
        return false;
    /* SQLite doesn't sync the emptied log, so a power cut could bring its pages back. */
    sqlite3_file *log = NULL;
    sqlite3_file_control(own(db)->handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    return !log || !log->pMethods || log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) == SQLITE_OK ||
           FAIL(err, ERROR_UNAVAILABLE, "database: cannot sync the log");
}

bool db_copy(struct db *db, const char *path, struct error *err)
{
    char absolute[PATH_MAX]; /* lest a name that starts with "file:" be read as a URI */
    if (!realpath(path, absolute))
        return FAIL(err, ERROR_UNAVAILABLE, "%m");
    return db_run(db, "VACUUM INTO ?1", ARGS(TEXT(absolute)), err);
}

bool db_check(struct db *db, void (*on_fault)(void *context, const char *fault), void *context,
              struct error *err)
{
    bool ok =
        db_run(db,
               "SELECT * FROM pragma_integrity_check UNION ALL SELECT 'a row of ' ||"
               " \"table\" || ' has lost its row in ' || parent FROM pragma_foreign_key_check",
               NULL, err);
    for (; ok && db_has_row(db); ok = db_next(db, err))
        if (strcmp(db_text(db, 0), "ok") != 0)
            on_fault(context, db_text(db, 0));
    return ok;
}

static const struct db_driver driver = {
    .only_read = only_read,
    .start_writing = start_writing,
    .close = close_connection,
    .begin_reading = begin_reading,
    .begin_writing = begin_writing,
    .rollback = rollback,
    .run = run,
    .defer = run,
    .next = next,
    .columns = columns,
    .column_name = column_name,
    .column = column_value,
    .version = read_version,
    .migrate = migrate,
    .purge = purge,
};

/* Counting its memory takes a lock that every connection shares. */
static void configure(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

bool db_open(struct db **out, const char *path, struct error *err)
{
    static pthread_once_t configured = PTHREAD_ONCE_INIT;
    pthread_once(&configured, configure);
    /* SQLite would make the file readable by all. O_EXCL, since closing a file that SQLite has open
     * would drop its locks. */
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);

    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return FAIL_MEMORY(err);
    struct db *db = &connection->db;
    db->driver = &driver;
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;
    if (!check(db, sqlite3_open_v2(path, &connection->handle, flags, NULL), err)) {
        db_close(db);
        return false;
    }
    sqlite3_busy_timeout(connection->handle, BUSY_TIMEOUT_MS);
    sqlite3_db_config(connection->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    *out = db;
    return true;
}
