/* One connection to the database: all that the rest of store/ knows about SQLite and PostgreSQL.
 * Queries are SQL that both understand, with ?1-style arguments. Once one has failed, its job must
 * fail too. One thread at a time may use a connection. */
#ifndef STORE_DB_H
#define STORE_DB_H

#include "base/bytes.h"
#include "base/error.h"

#include <stdatomic.h>

struct db_value {
    enum { DB_END, DB_INT, DB_REAL, DB_TEXT, DB_BLOB } type;
    union {
        int64_t integer;
        double real;
        const char *text; /* NULL is SQL's NULL */
        struct bytes blob;
    };
};

#define ARGS(...) ((const struct db_value[]){__VA_ARGS__, {.type = DB_END}})
#define INT(value) ((struct db_value){.type = DB_INT, .integer = (int64_t)(value)})
#define REAL(value) ((struct db_value){.type = DB_REAL, .real = (value)})
#define TEXT(value) ((struct db_value){.type = DB_TEXT, .text = (value)})
#define BLOB(value) ((struct db_value){.type = DB_BLOB, .blob = (value)})

struct db;

/* Changes nothing in an existing file until db_start_writing(), which one connection may call.
 * The others call db_only_read(). */
bool db_open(struct db **out, const char *path, struct error *err);
bool db_only_read(struct db *db, struct error *err);
bool db_start_writing(struct db *db, struct error *err);
void db_close(struct db *db);

/* Whether other daemons may be writing too: true of PostgreSQL. */
bool db_is_shared(const struct db *db);

/* A read sees one moment's database. */
bool db_begin_reading(struct db *db, struct error *err);

/* Until it ends, no other transaction writes about these subjects: see store_subject(). With none,
 * no other writes at all. PostgreSQL keeps 64 savepoints of a transaction at hand, and no more. */
enum { DB_MAX_SUBJECTS = 64 };
bool db_begin_writing(struct db *db, const int64_t *subjects, size_t count, struct error *err);

/* Runs a statement up to its first row, and ends the one before. `sql` must be a constant, since
 * its address names the prepared statement. `args` may be NULL, and what they point to must last
 * until the last row. A duplicate key is ERROR_EXISTS, and a missing parent ERROR_NOT_FOUND. */
bool db_run(struct db *db, const char *sql, const struct db_value *args, struct error *err);
bool db_next(struct db *db, struct error *err);
bool db_has_row(const struct db *db);

/* The same with no rows, and no wait: it may go with the next statement. If it fails there, so does
 * the whole transaction. */
bool db_defer(struct db *db, const char *sql, const struct db_value *args, struct error *err);

/* A column of the current row. NULL reads as 0 or as empty. */
int64_t db_int(const struct db *db, int column);
const char *db_text(const struct db *db, int column);
struct bytes db_blob(const struct db *db, int column);

/* The same, for a caller that doesn't know the columns. */
int db_columns(const struct db *db);
const char *db_column_name(const struct db *db, int column);
struct db_value db_column(const struct db *db, int column);

/* How many rows the last statement changed. */
int64_t db_changes(const struct db *db);

/* Ends the open transaction, if there is one, and undoes its writes. */
void db_rollback(struct db *db);

/* 0 for a new database. */
bool db_version(struct db *db, int *version, struct error *err);

/* Runs a migration's statements within the open transaction, and records its version. */
bool db_migrate(struct db *db, const char *script, int version, struct error *err);

/* Makes erased keys unrecoverable from the files, but for PostgreSQL's log. Call it between
 * transactions. It waits only a moment for older reads to end, and is then ERROR_DEADLINE. */
bool db_purge(struct db *db, struct error *err);

/* ---- SQLite only ---- */

/* Fills an empty file with the database as it is at one moment. It doesn't sync the file. */
bool db_copy(struct db *db, const char *path, struct error *err);

/* Reports each fault in the database's own structure, and each row whose parent is missing. */
bool db_check(struct db *db, void (*on_fault)(void *context, const char *fault), void *context,
              struct error *err);

/* ---- PostgreSQL only ---- */

struct db_server {
    const char *address;     /* libpq's connection string, which no message quotes */
    unsigned timeout_ms;     /* to connect, and for a transaction to stand idle */
    unsigned patience_ms;    /* with a server that says nothing; 0 for no limit */
    const atomic_bool *away; /* optional; while it is true, nothing is waited for */
};

bool db_check_address(const char *address, struct error *err);
bool db_connect(struct db **out, const struct db_server *server, struct error *err);

/* Between transactions: whether the connection is of no more use. */
bool db_is_lost(struct db *db);

/* Daemons attend for as long as they are connected. None can while somebody attends `alone`. */
bool db_attend(struct db *db, bool alone, struct error *err);

/* After rows were added with their own ids: has new ones follow the highest. */
bool db_resume_ids(struct db *db, const char *table, struct error *err);

#endif
