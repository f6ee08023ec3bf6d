#include "tests/store_fixture.h"

#include "base/log.h"

#include <libpq-fe.h>

static int64_t ask_postgres(const char *address, const char *sql)
{
    PGconn *connection = PQconnectdb(address);
    PGresult *result = PQexec(connection, sql);
    assert_string_equal(PQerrorMessage(connection), "");
    const int64_t number = PQntuples(result) ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;
    PQclear(result);
    PQfinish(connection);
    return number;
}

struct store *open_store_in(const char *folder, const char *key_path)
{
    const struct store_server server = {getenv("VIVD_TEST_POSTGRES"), 60000, .writers = 2};
    struct store *store = NULL;
    struct error err;
    log_set_level(LEVEL_ERROR);
    if (server.address && access("state", F_OK) != 0)
        ask_postgres(server.address, "SET client_min_messages = error;"
                                     "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    assert_ok(store_open_on(&store, folder, key_path, server.address ? &server : NULL, &err));
    return store;
}

struct store *open_store(void)
{
    return open_store_in("state", NULL);
}

struct store_takes sample_takes(int16_t first)
{
    static int16_t samples[3000];
    for (size_t i = 0; i < COUNT(samples); i++)
        samples[i] = (int16_t)(first + i);
    return (struct store_takes){
        .text = PHRASE,
        .phones = "OW P AH N",
        .takes = {{samples, 999}, {samples + 999, 1}, {samples + 1000, 2000}},
        .count = 3,
    };
}

bool enrol_in(struct store_tx *tx, struct speaker_id id, bool replace, struct error *err)
{
    const struct store_takes takes = sample_takes(1000);
    char print[256];
    const int size = snprintf(print, sizeof print, "print of %s", id.name);
    return store_enrol(tx, id, &takes, "m1", (struct bytes){(uint8_t *)print, (size_t)size + 1},
                       replace, err);
}

static bool run_enrol(struct store_tx *tx, void *id, struct error *err)
{
    return enrol_in(tx, *(struct speaker_id *)id, false, err);
}

static bool run_replace(struct store_tx *tx, void *id, struct error *err)
{
    return enrol_in(tx, *(struct speaker_id *)id, true, err);
}

bool enrol(struct store *store, struct speaker_id id, bool replace, struct error *err)
{
    return store_write_wait(store, replace ? run_replace : run_enrol, &id, err);
}

static bool run_erase(struct store_tx *tx, void *id, struct error *err)
{
    return store_erase_speaker(tx, *(struct speaker_id *)id, err);
}

bool erase(struct store *store, struct speaker_id id, struct error *err)
{
    return store_write_wait(store, run_erase, &id, err);
}

bool load(struct store *store, struct speaker_id id, struct store_voiceprint *out,
          struct error *err)
{
    struct store_tx *tx = NULL;
    const bool ok = store_read_begin(&tx, store, err) && store_get_voiceprint(tx, id, out, err);
    store_read_end(tx);
    return ok;
}

static int keep_number(void *number, int columns, char **values, char **names)
{
    (void)columns, (void)names;
    *(int64_t *)number = strtoll(values[0], NULL, 10);
    return 0;
}

int64_t raw_sql(const char *sql)
{
    if (getenv("VIVD_TEST_POSTGRES"))
        return ask_postgres(getenv("VIVD_TEST_POSTGRES"), sql);
    sqlite3 *db = NULL;
    int64_t number = 0;
    assert_int_equal(sqlite3_open("state/vivd.db", &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, keep_number, &number, NULL), SQLITE_OK);
    sqlite3_close(db);
    return number;
}
