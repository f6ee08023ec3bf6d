/* One connection to the database: all that the rest of store/ knows about SQLite. Queries are
 * plain SQL with ?1-style arguments. One thread at a time may use a connection. */
#ifndef STORE_DB_H
#define STORE_DB_H

#include "base/bytes.h"
#include "base/error.h"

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

/* Runs a statement up to its first row, and ends the one before. `sql` must be a constant, since
 * its address names the prepared statement. `args` may be NULL, and what they point to must last
 * until the last row. A duplicate key is ERROR_EXISTS, and a missing parent ERROR_NOT_FOUND. */
bool db_run(struct db *db, const char *sql, const struct db_value *args, struct error *err);
bool db_next(struct db *db, struct error *err);
bool db_has_row(const struct db *db);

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

/* Makes what was deleted unrecoverable from the files. Call it between transactions. It
 * waits only a moment for older reads to end, and is then ERROR_DEADLINE. */
bool db_purge(struct db *db, struct error *err);

/* Fills an empty file with the database as it is at one moment. It doesn't sync the file. */
bool db_copy(struct db *db, const char *path, struct error *err);

/* Reports each fault in the database's own structure, and each row whose parent is missing. */
bool db_check(struct db *db, void (*on_fault)(void *context, const char *fault), void *context,
              struct error *err);

#endif
