#include "store/driver.h"

bool db_find_statement(const struct db *db, const char *sql, size_t *number, struct error *err)
{
    size_t i = 0;
    while (i < db->statement_count && db->statements[i] != sql)
        i++;
    *number = i;
    return i < DB_MAX_STATEMENTS || FAIL(err, ERROR_INTERNAL, "database: too many statements");
}

bool db_is_shared(const struct db *db)
{
    return db->driver->shared;
}

bool db_only_read(struct db *db, struct error *err)
{
    return db->driver->only_read(db, err);
}

bool db_start_writing(struct db *db, struct error *err)
{
    return db->driver->start_writing(db, err);
}

void db_close(struct db *db)
{
    if (db)
        db->driver->close(db);
}

bool db_begin_reading(struct db *db, struct error *err)
{
    return db->driver->begin_reading(db, err);
}

bool db_begin_writing(struct db *db, const int64_t *subjects, size_t count, struct error *err)
{
    return db->driver->begin_writing(db, subjects, count, err);
}

void db_rollback(struct db *db)
{
    if (db)
        db->driver->rollback(db);
}

bool db_run(struct db *db, const char *sql, const struct db_value *args, struct error *err)
{
    return db->driver->run(db, sql, args, err);
}

bool db_defer(struct db *db, const char *sql, const struct db_value *args, struct error *err)
{
    return db->driver->defer(db, sql, args, err);
}

bool db_next(struct db *db, struct error *err)
{
    return db->driver->next(db, err);
}

bool db_has_row(const struct db *db)
{
    return db->has_row;
}

int64_t db_int(const struct db *db, int column)
{
    const struct db_value value = db_column(db, column);
    return value.type == DB_INT ? value.integer : 0;
}

const char *db_text(const struct db *db, int column)
{
    const struct db_value value = db_column(db, column);
    return value.type == DB_TEXT && value.text ? value.text : "";
}

struct bytes db_blob(const struct db *db, int column)
{
    const struct db_value value = db_column(db, column);
    return value.type == DB_BLOB ? value.blob : (struct bytes){0};
}

int db_columns(const struct db *db)
{
    return db->driver->columns(db);
}

const char *db_column_name(const struct db *db, int column)
{
    return db->driver->column_name(db, column);
}

struct db_value db_column(const struct db *db, int column)
{
    return db->has_row ? db->driver->column(db, column) : TEXT(NULL);
}

int64_t db_changes(const struct db *db)
{
    return db->changes;
}

bool db_version(struct db *db, int *version, struct error *err)
{
    return db->driver->version(db, version, err);
}

bool db_migrate(struct db *db, const char *script, int version, struct error *err)
{
    return db->driver->migrate(db, script, version, err);
}

bool db_purge(struct db *db, struct error *err)
{
    return db->driver->purge(db, err);
}
