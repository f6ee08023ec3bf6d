/* Moving a store from SQLite to PostgreSQL, in one transaction. It knows no table by name. */
#include "store/folder.h"
#include "store/visit.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TABLES = 64, MAX_COLUMNS = 23, SQL_SIZE = 256, ROWS_IN_FLIGHT = 64 };

/* The statements last as long as the connections, since their addresses name them. */
struct table {
    char name[64], select[SQL_SIZE], clear[SQL_SIZE], insert[SQL_SIZE];
};

/* The sum of the rows' SHA-256, which doesn't depend on their order. */
struct digest {
    uint64_t rows, sum[4];
};

struct move {
    struct db *from, *to;
    EVP_MD_CTX *hash;
    struct table tables[MAX_TABLES];
    size_t table_count;
};

static bool hash_value(EVP_MD_CTX *hash, struct db_value value)
{
    struct bytes bytes = {(uint8_t *)&value.integer, sizeof value.integer};
    if (value.type == DB_BLOB)
        bytes = value.blob;
    else if (value.type == DB_TEXT)
        bytes = (struct bytes){(uint8_t *)value.text, value.text ? strlen(value.text) + 1 : 0};
    const uint64_t head[] = {value.type, bytes.size};
    return EVP_DigestUpdate(hash, head, sizeof head) &&
           EVP_DigestUpdate(hash, bytes.data, bytes.size);
}

static bool add_row(struct digest *digest, EVP_MD_CTX *hash, const struct db *db, struct error *err)
{
    uint64_t words[COUNT(digest->sum)];
    bool ok = EVP_DigestInit_ex(hash, EVP_sha256(), NULL);
    for (int i = 0; ok && i < db_columns(db); i++)
        ok = hash_value(hash, db_column(db, i));
    if (!ok || !EVP_DigestFinal_ex(hash, (uint8_t *)words, NULL))
        return FAIL_MEMORY(err);
    digest->rows++;
    for (size_t i = 0; i < COUNT(words); i++)
        digest->sum[i] += words[i];
    return true;
}

/* In the order in which they were made, so parents come first. */
static bool list_tables(struct move *move, struct error *err)
{
    struct db *db = move->from;
    bool ok = db_run(db,
                     "SELECT name FROM sqlite_schema WHERE type = 'table'"
                     " AND name NOT GLOB 'sqlite_*' ORDER BY rowid LIMIT ?1",
                     ARGS(INT(MAX_TABLES)), err);
    for (; ok && db_has_row(db); ok = db_next(db, err)) {
        struct table *table = &move->tables[move->table_count++];
        snprintf(table->name, sizeof table->name, "%s", db_text(db, 0));
        snprintf(table->select, SQL_SIZE, "SELECT * FROM %.63s", db_text(db, 0));
        snprintf(table->clear, SQL_SIZE, "DELETE FROM %.63s", db_text(db, 0));
    }
    return ok;
}

static bool write_insert(struct table *table, int columns, struct error *err)
{
    if (columns > MAX_COLUMNS)
        return FAIL(err, ERROR_INTERNAL, "too many columns");
    char *end = stpcpy(stpcpy(stpcpy(table->insert, "INSERT INTO "), table->name), " VALUES ");
    for (int i = 0; i < columns; i++)
        end += sprintf(end, "%c?%d", i ? ',' : '(', i + 1);
    memcpy(end, ")", sizeof ")");
    return true;
}

static bool copy_rows(struct move *move, struct table *table, struct digest *digest,
                      struct error *err)
{
    struct db *from = move->from, *to = move->to;
    bool ok = db_run(to, table->clear, NULL, err) && db_run(from, table->select, NULL, err) &&
              write_insert(table, db_columns(from), err);
    const bool counted =
        ok && db_column(from, 0).type == DB_INT && strcmp(db_column_name(from, 0), "id") == 0;
    while (ok && db_has_row(from)) {
        struct db_value row[MAX_COLUMNS + 1] = {0};
        for (int i = 0; i < db_columns(from); i++)
            row[i] = db_column(from, i);
        ok = add_row(digest, move->hash, from, err) &&
             (digest->rows % ROWS_IN_FLIGHT ? db_defer : db_run)(to, table->insert, row, err) &&
             db_next(from, err);
    }
    return ok && (!counted || db_resume_ids(to, table->name, err));
}

static bool copy_table(struct move *move, struct table *table, size_t *rows, struct error *err)
{
    struct digest source = {0}, copy = {0};
    bool ok = copy_rows(move, table, &source, err) && db_run(move->to, table->select, NULL, err);
    while (ok && db_has_row(move->to))
        ok = add_row(&copy, move->hash, move->to, err) && db_next(move->to, err);
    *rows += copy.rows;
    return (ok && (memcmp(&source, &copy, sizeof copy) == 0 ||
                   FAIL(err, ERROR_CORRUPT, "the copy differs"))) ||
           FAIL_WITHIN(err, "nothing was moved: table %s", table->name);
}

static bool copy_all(struct move *move, size_t *rows, struct error *err)
{
    int version = 0, theirs = 0;
    bool ok =
        db_version(move->from, &version, err) && list_tables(move, err) &&
        db_attend(move->to, true, err) && db_begin_writing(move->to, NULL, 0, err) &&
        db_version(move->to, &theirs, err) &&
        (theirs == 0 || FAIL(err, ERROR_EXISTS,
                             "the database already holds a store, and is never written over")) &&
        schema_migrate(move->to, 0, version, err);
    for (size_t i = 0; ok && i < move->table_count; i++)
        ok = copy_table(move, &move->tables[i], rows, err);
    return ok;
}

bool store_move(const struct care *care, struct check_report *report, size_t *rows,
                struct error *err)
{
    struct visit from, to;
    struct move *move = calloc(1, sizeof *move);
    bool ok = visit_begin(&to, care, false, err);
    ok = visit_begin(&from, care, true, err) && ok &&
         ((move && (move->hash = EVP_MD_CTX_new())) || FAIL_MEMORY(err)) &&
         folder_check_local(care->folder, err) && visit_connect(&to, err) &&
         store_check(care, from.database, report, err) && visit_open(&from, from.database, err);
    if (ok) {
        move->from = from.tx.db;
        move->to = to.tx.db;
        ok = copy_all(move, rows, err) && visit_audit(&to, "move", NULL, err) &&
             db_run(move->to, "COMMIT", NULL, err) && folder_mark_shared(care->folder, err);
    }
    visit_end(&to);
    visit_end(&from);
    if (move)
        EVP_MD_CTX_free(move->hash);
    free(move);
    return ok;
}
