/* What db.c asks of SQLite and of PostgreSQL. db.h says what each function does. */
#ifndef STORE_DRIVER_H
#define STORE_DRIVER_H

#include "base/pool.h"
#include "store/db.h"

enum { DB_MAX_STATEMENTS = 256 };

/* The first member of each driver's own connection. */
struct db {
    const struct db_driver *driver;
    bool has_row;
    int64_t changes;
    size_t statement_count;
    const char *statements[DB_MAX_STATEMENTS]; /* those that are prepared */
};

/* A statement's number, which is `statement_count` if it has yet to be prepared. */
bool db_find_statement(const struct db *db, const char *sql, size_t *number, struct error *err);

struct db_driver {
    bool shared;
    bool (*only_read)(struct db *db, struct error *err);
    bool (*start_writing)(struct db *db, struct error *err);
    void (*close)(struct db *db);

    bool (*begin_reading)(struct db *db, struct error *err);
    bool (*begin_writing)(struct db *db, const int64_t *subjects, size_t count, struct error *err);
    void (*rollback)(struct db *db);

    bool (*run)(struct db *db, const char *sql, const struct db_value *args, struct error *err);
    bool (*defer)(struct db *db, const char *sql, const struct db_value *args, struct error *err);
    bool (*next)(struct db *db, struct error *err);
    int (*columns)(const struct db *db);
    const char *(*column_name)(const struct db *db, int column);
    struct db_value (*column)(const struct db *db, int column);

    bool (*version)(struct db *db, int *version, struct error *err);
    bool (*migrate)(struct db *db, const char *script, int version, struct error *err);
    bool (*purge)(struct db *db, struct error *err);
};

#endif
