/* Statements and rows over libpq, for postgres.c. Nothing waits without a limit.
 *
 * The connection is in pipeline mode. A deferred statement travels with the next one that is run,
 * and a rollback is not waited for, so a transaction costs one round trip for each query in it. */
#ifndef STORE_PIPELINE_H
#define STORE_PIPELINE_H

#include "store/driver.h"

#include <libpq-fe.h>

struct pipeline {
    struct db db;
    PGconn *connection;
    struct db_server server;
    PGresult *row;
    unsigned deferred; /* statements sent since the last sync */
    unsigned syncs;    /* that the server has yet to answer */
    struct error loss; /* set once nobody can tell what state the transaction is in */
};

/* These are members of a db_driver. */
bool pipeline_run(struct db *db, const char *sql, const struct db_value *args, struct error *err);
bool pipeline_defer(struct db *db, const char *sql, const struct db_value *args, struct error *err);
bool pipeline_next(struct db *db, struct error *err);
void pipeline_rollback(struct db *db);
int pipeline_columns(const struct db *db);
const char *pipeline_column_name(const struct db *db, int column);
struct db_value pipeline_column(const struct db *db, int column);

/* Runs one statement that is not a constant, and has no arguments. */
bool pipeline_run_once(struct db *db, const char *sql, struct error *err);

/* ERROR_UNAVAILABLE with the first line of libpq's own complaint. Returns false. */
bool pipeline_explain(const PGconn *connection, struct error *err);

#endif
