/* Every table is accounted for: whatever holds a person's data is exported and erased with them. */
#include "store/holdings.h"
#include "tests/store_fixture.h"

/* Runs a query in which each %s is the table's name. */
static int64_t ask(const char *query, const char *table)
{
    char sql[1024];
    snprintf(sql, sizeof sql, query, table, table);
    return raw_sql(sql);
}

static bool cascades_from(const char *parent, const char *table)
{
    char sql[512];
    snprintf(sql, sizeof sql,
             "WITH RECURSIVE up(name) AS (SELECT '%s' UNION SELECT k.\"table\""
             " FROM up, pragma_foreign_key_list(up.name) AS k WHERE k.on_delete = 'CASCADE')"
             " SELECT count(*) FROM up WHERE name = '%s'",
             table, parent);
    return raw_sql(sql) > 0;
}

static bool selects(const struct holding *holding, const char *name)
{
    return holding->rows && strstr(holding->rows, name);
}

/* What is wrong with the way that a table is listed, or NULL. */
static const char *fault_of(const char *table)
{
    const struct holding *holding = store_holdings;
    while (holding->table && strcmp(holding->table, table) != 0)
        holding++;
    if (!holding->table)
        return "is missing from store_holdings";
    if (holding->how == HELD_AS_KEY)
        return NULL;
    const bool sealed =
        ask("SELECT count(*) FROM pragma_table_info('%s') WHERE name = 'sealed'", table);
    const bool personal =
        ask("SELECT (SELECT count(*) FROM pragma_table_info('%s') WHERE name LIKE 'speaker%%')"
            " + (SELECT count(*) FROM pragma_foreign_key_list('%s') WHERE \"table\" = 'speakers')",
            table);
    if (holding->how == HELD_ON_NOBODY)
        return personal || sealed ? "holds a speaker or a ciphertext, and is not exported" : NULL;
    if (!selects(holding, table) || (sealed && !selects(holding, "sealed")))
        return "is not exported whole";
    if (!cascades_from("tenants", table))
        return "is not erased with its tenant";
    if (holding->how == HELD_BY_NAME)
        return sealed ? "holds a ciphertext that outlasts erasure" : NULL;
    const bool triggered =
        ask("SELECT count(*) FROM sqlite_schema WHERE tbl_name = 'speakers'"
            " AND sql LIKE '%%DELETE ON speakers%%UPDATE %s SET %%sealed = NULL%%'",
            table);
    return cascades_from("speakers", table) || triggered ? NULL : "is not erased with its speaker";
}

static int check_table(void *unused, int columns, char **values, char **names)
{
    (void)unused, (void)columns, (void)names;
    const char *fault = fault_of(values[0]);
    if (fault)
        print_error("the table %s %s\n", values[0], fault);
    return fault != NULL;
}

static void every_table_is_exported_and_erased(void **state)
{
    (void)state;
    store_close(open_store());
    sqlite3 *db = NULL;
    sqlite3_open("state/vivd.db", &db);
    const int status = sqlite3_exec(db, "SELECT name FROM sqlite_schema WHERE type = 'table'",
                                    check_table, NULL, NULL);
    sqlite3_close(db);
    assert_int_equal(status, SQLITE_OK);
}

static void a_forgotten_table_is_noticed(void **state)
{
    (void)state;
    store_close(open_store());
    raw_sql("CREATE TABLE moods (speaker INTEGER REFERENCES speakers ON DELETE CASCADE);"
            "DROP TABLE consents; CREATE TABLE consents (speaker INTEGER REFERENCES speakers,"
            " tenant TEXT REFERENCES tenants ON DELETE CASCADE);"
            "ALTER TABLE tokens ADD COLUMN speaker TEXT");
    assert_string_equal(fault_of("moods"), "is missing from store_holdings");
    assert_string_equal(fault_of("consents"), "is not erased with its speaker");
    assert_non_null(fault_of("tokens"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_table_is_exported_and_erased),
        scratch_test(a_forgotten_table_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
