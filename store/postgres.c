/* db.h on PostgreSQL: connecting, locking and purging. pipeline.c runs the statements. */
#include "store/dialect.h"
#include "store/pipeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Advisory locks. The first number spells "vivd". Those of subjects have one number, and so can't
 * be these. */
#define WRITING_LOCK "1986623076, 1"
#define PRESENCE_LOCK "1986623076, 2"

enum { PURGE_LOOKS = 10, PURGE_LOOK_US = 20000 };

/* ---- Transactions ---- */

/* A daemon that hangs in a transaction would keep its locks, so the server ends that. */
static bool limit_idling(struct db *db, unsigned times, struct error *err)
{
    const struct db_server *server = &OWNER(db, struct pipeline, db)->server;
    return db_run(db, "SELECT set_config('idle_in_transaction_session_timeout', ?1::text, false)",
                  ARGS(INT((int64_t)times * server->timeout_ms)), err) &&
           db_next(db, err);
}

static bool only_read(struct db *db, struct error *err)
{
    return limit_idling(db, 10, err);
}

static bool start_writing(struct db *db, struct error *err)
{
    return limit_idling(db, 1, err);
}

static bool begin_reading(struct db *db, struct error *err)
{
    return db_defer(db, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NULL, err);
}

static int compare_subjects(const void *a, const void *b)
{
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* All take them in one order, so no two can wait for each other. */
static bool lock_subjects(struct db *db, const int64_t *subjects, size_t count, struct error *err)
{
    int64_t sorted[DB_MAX_SUBJECTS];
    char list[DB_MAX_SUBJECTS * sizeof "-9223372036854775808," + 1], *end = list;
    qsort(memcpy(sorted, subjects, count * sizeof *sorted), count, sizeof *sorted,
          compare_subjects);
    for (size_t i = 0; i < count; i++)
        end += sprintf(end, "%c%" PRId64, i ? ',' : '{', sorted[i]);
    memcpy(end, "}", sizeof "}");
    return db_defer(
        db,
        "SELECT count(pg_advisory_xact_lock(subject)) FROM (SELECT unnest(?1::bigint[]) AS subject"
        " FROM pg_advisory_xact_lock_shared(" WRITING_LOCK ")) AS subjects",
        ARGS(TEXT(list)), err);
}

/* Each later statement sees all that was committed before the locks were had. */
static bool begin_writing(struct db *db, const int64_t *subjects, size_t count, struct error *err)
{
    return db_defer(db, "BEGIN ISOLATION LEVEL READ COMMITTED", NULL, err) &&
           (count > 0 ? lock_subjects(db, subjects, count, err)
                      : db_defer(db, "SELECT pg_advisory_xact_lock(" WRITING_LOCK ")", NULL, err));
}

bool db_attend(struct db *db, bool alone, struct error *err)
{
    if (!db_run(db,
                alone ? "SELECT pg_try_advisory_lock(" PRESENCE_LOCK ")"
                      : "SELECT pg_try_advisory_lock_shared(" PRESENCE_LOCK ")",
                NULL, err))
        return false;
    return db_int(db, 0) ||
           (alone ? FAIL(err, ERROR_PRECONDITION, "a vivd is using the database: stop them all")
                  : FAIL(err, ERROR_UNAVAILABLE, "viv is moving the store or rotating its key"));
}

/* ---- The schema ---- */

static bool read_version(struct db *db, int *version, struct error *err)
{
    *version = 0;
    /* Asked of the catalogue itself, since the caches in front of it may predate our lock. */
    if (!db_run(db,
                "SELECT 1 FROM pg_tables WHERE tablename = 'schema_version'"
                " AND schemaname = ANY (current_schemas(false))",
                NULL, err))
        return false;
    if (!db_has_row(db))
        return true;
    if (!db_run(db, "SELECT version FROM schema_version", NULL, err))
        return false;
    *version = (int)db_int(db, 0);
    return true;
}

static bool migrate(struct db *db, const char *script, int version, struct error *err)
{
    char *statement = NULL;
    const bool ok = dialect_translate(&statement, script, version, err) &&
                    pipeline_run_once(db, statement, err);
    free(statement);
    return ok;
}

bool db_resume_ids(struct db *db, const char *table, struct error *err)
{
    char sql[256];
    snprintf(sql, sizeof sql, "SELECT setval(pg_get_serial_sequence('%s', 'id'), max(id)) FROM %s",
             table, table);
    return pipeline_run_once(db, sql, err);
}

/* ---- Purging ---- */

#define IS_OLDER(xid) "age(" xid ") > age(?1::xid)"

static bool await_older_transactions(struct db *db, const char *horizon, struct error *err)
{
    for (int look = 0; look < PURGE_LOOKS; look++) {
        if (!db_run(db,
                    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
                    " AND coalesce(backend_type, '') != 'autovacuum worker'"
                    " AND (" IS_OLDER("backend_xmin") " OR " IS_OLDER("backend_xid") ") LIMIT 1",
                    ARGS(TEXT(horizon)), err))
            return false;
        if (!db_has_row(db))
            return true;
        usleep(PURGE_LOOK_US);
    }
    return FAIL(err, ERROR_DEADLINE, "a backup or another long transaction is in progress");
}

/* Plain VACUUM leaves a dead row's bytes in its page. This writes the live keys to a new file and
 * empties the old one. It keeps whatever an older transaction might still see, and then says so by
 * the age that it gives the table. Lookups queue behind it, so it waits only a moment. */
static bool purge(struct db *db, struct error *err)
{
    char horizon[16];
    if (!db_run(db, "SELECT pg_snapshot_xmax(pg_current_snapshot())::xid::text", NULL, err))
        return false;
    snprintf(horizon, sizeof horizon, "%s", db_text(db, 0));
    return await_older_transactions(db, horizon, err) &&
           db_run(db, "SET lock_timeout = 250", NULL, err) &&
           pipeline_run_once(db, "VACUUM FULL speaker_keys", err) &&
           db_run(db, "RESET lock_timeout", NULL, err) &&
           db_run(db,
                  "SELECT 1 FROM pg_class WHERE oid = 'speaker_keys'::regclass"
                  " AND " IS_OLDER("relfrozenxid"),
                  ARGS(TEXT(horizon)), err) &&
           (!db_has_row(db) || FAIL(err, ERROR_DEADLINE,
                                    "a standby or a transaction needs the old rows, or this role "
                                    "does not own the table"));
}

/* ---- Connections ---- */

static void close_connection(struct db *db)
{
    struct pipeline *pipe = OWNER(db, struct pipeline, db);
    PQclear(pipe->row);
    PQfinish(pipe->connection);
    free(pipe);
}

static const struct db_driver driver = {
    .shared = true,
    .only_read = only_read,
    .start_writing = start_writing,
    .close = close_connection,
    .begin_reading = begin_reading,
    .begin_writing = begin_writing,
    .rollback = pipeline_rollback,
    .run = pipeline_run,
    .defer = pipeline_defer,
    .next = pipeline_next,
    .columns = pipeline_columns,
    .column_name = pipeline_column_name,
    .column = pipeline_column,
    .version = read_version,
    .migrate = migrate,
    .purge = purge,
};

/* libpq quotes what it can't parse. It also takes a URI's password up to the first @ or /, and
 * would quote the rest as a host or a database. */
bool db_check_address(const char *address, struct error *err)
{
    PQconninfoOption *options = PQconninfoParse(address, NULL);
    const char *uri = strstr(address, "://"), *at = uri ? strrchr(uri, '@') : NULL;
    const bool split = at && at != uri + 3 + strcspn(uri + 3, "@/");
    const bool ok = options && !(split && strncmp(address, "postgres", strlen("postgres")) == 0);
    PQconninfoFree(options);
    return ok || FAIL(err, ERROR_INVALID,
                      "this is not a connection string, such as \"host=db dbname=vivd\" or "
                      "postgresql://db/vivd; in a URI's password, write @ as %%40 and / as %%2F");
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

/* Each statement is planned once, and by its indexes, however small its tables are then. */
static bool configure(struct db *db, struct error *err)
{
    return pipeline_run_once(
        db,
        "SELECT set_config(name, value, false) FROM (VALUES"
        " ('plan_cache_mode', 'force_generic_plan'), ('enable_seqscan', 'off'),"
        " ('enable_bitmapscan', 'off'), ('enable_sort', 'off'), ('enable_hashjoin', 'off'),"
        " ('enable_mergejoin', 'off'), ('jit', 'off'),"
        " ('max_parallel_workers_per_gather', '0'),"
        " ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))"
        ") AS settings (name, value)",
        err);
}

bool db_connect(struct db **out, const struct db_server *server, struct error *err)
{
    if (!db_check_address(server->address, err))
        return false;
    struct pipeline *pipe = calloc(1, sizeof *pipe);
    if (!pipe)
        return FAIL_MEMORY(err);
    pipe->db.driver = &driver;
    pipe->server = *server;

    /* The address overrides what comes before it. */
    char seconds[16];
    snprintf(seconds, sizeof seconds, "%u", (server->timeout_ms + 999) / 1000);
    const char *const names[] = {"connect_timeout",
                                 "target_session_attrs",
                                 "keepalives_idle",
                                 "application_name",
                                 "dbname",
                                 "client_encoding",
                                 NULL};
    const char *const values[] = {seconds, "read-write", "60", "vivd", server->address, "UTF8"};
    PGconn *connection = pipe->connection = PQconnectdbParams(names, values, true);
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    const bool ok = ((PQstatus(connection) == CONNECTION_OK && !PQsetnonblocking(connection, 1) &&
                      PQenterPipelineMode(connection)) ||
                     pipeline_explain(connection, err)) &&
                    configure(&pipe->db, err);
    if (ok)
        *out = &pipe->db;
    else
        close_connection(&pipe->db);
    return ok;
}
