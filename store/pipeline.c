#include "store/pipeline.h"

#include "base/clock.h"

#include <ctype.h>
#include <endian.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENTS = 24, GLANCE_MS = 50, BINARY = 1, NAME_SIZE = 24 };

/* The server's numbers for its built-in types. */
enum { OID_BOOL = 16, OID_BYTEA, OID_INT8 = 20, OID_INT4 = 23, OID_TEXT = 25, OID_FLOAT8 = 701 };

/* ---- Errors ---- */

bool pipeline_explain(const PGconn *connection, struct error *err)
{
    const char *message = PQerrorMessage(connection);
    return FAIL(err, ERROR_UNAVAILABLE, "database: %.*s", (int)strcspn(message, "\n"), message);
}

static enum error_code code_of(const char *state)
{
    static const struct {
        const char *prefix;
        enum error_code code;
    } codes[] = {
        {"08", ERROR_UNAVAILABLE},    {"23503", ERROR_NOT_FOUND}, {"23505", ERROR_EXISTS},
        {"25P03", ERROR_UNAVAILABLE}, {"40", ERROR_UNAVAILABLE},  {"42501", ERROR_PRECONDITION},
        {"3F", ERROR_PRECONDITION},   {"53", ERROR_EXHAUSTED},    {"55P03", ERROR_UNAVAILABLE},
        {"57", ERROR_UNAVAILABLE},    {"58", ERROR_UNAVAILABLE},  {"XX001", ERROR_CORRUPT},
        {"XX002", ERROR_CORRUPT},
    };
    for (size_t i = 0; i < COUNT(codes); i++)
        if (strncmp(state, codes[i].prefix, strlen(codes[i].prefix)) == 0)
            return codes[i].code;
    return ERROR_INTERNAL;
}

/* The error's detail is left out, since it quotes rows. */
static bool check(const struct pipeline *pipe, const PGresult *result, struct error *err)
{
    if (PQresultStatus(result) != PGRES_FATAL_ERROR)
        return true;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (state && strcmp(state, "22021") == 0)
        return FAIL(err, ERROR_INVALID, "a name or a text isn't UTF-8");
    return state ? FAIL(err, code_of(state), "database: %s",
                        PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY))
                 : pipeline_explain(pipe->connection, err);
}

static bool lose(struct pipeline *pipe, const struct error *err)
{
    pipe->loss = *err;
    return false;
}

static bool check_call(struct pipeline *pipe, bool succeeded, struct error *err)
{
    return succeeded || pipeline_explain(pipe->connection, err) || lose(pipe, err);
}

/* ---- Waiting ---- */

static bool wait_for(struct pipeline *pipe, short events, struct error *err)
{
    const struct db_server *server = &pipe->server;
    struct pollfd socket = {PQsocket(pipe->connection), events, 0};
    const int64_t began_ms = clock_monotonic_ms();
    while (socket.fd >= 0 && poll(&socket, 1, GLANCE_MS) <= 0)
        if ((server->away && *server->away) ||
            (server->patience_ms && clock_monotonic_ms() - began_ms > server->patience_ms))
            return FAIL(err, ERROR_UNAVAILABLE, "the database does not answer") || lose(pipe, err);
    return check_call(pipe, PQconsumeInput(pipe->connection), err);
}

/* Sends all that is queued. */
static bool send_sync(struct pipeline *pipe, struct error *err)
{
    if (!check_call(pipe, PQpipelineSync(pipe->connection), err))
        return false;
    pipe->syncs++;
    pipe->deferred = 0;
    int status;
    while ((status = PQflush(pipe->connection)) > 0)
        if (!wait_for(pipe, POLLIN | POLLOUT, err))
            return false;
    return check_call(pipe, status == 0, err);
}

/* Puts the next result in `row`. Each statement's results end with a NULL. */
static bool receive(struct pipeline *pipe, struct error *err)
{
    PQclear(pipe->row);
    pipe->row = NULL;
    pipe->db.has_row = false;
    while (PQisBusy(pipe->connection))
        if (!wait_for(pipe, POLLIN, err))
            return false;
    pipe->row = PQgetResult(pipe->connection);
    return check_call(pipe, PQstatus(pipe->connection) == CONNECTION_OK, err);
}

/* Nobody is there to hear that such a result is an error, so the connection ends with it. */
static bool skip_result(struct pipeline *pipe, struct error *err)
{
    return receive(pipe, err) && (!pipe->row || check(pipe, pipe->row, err) || lose(pipe, err));
}

/* Reads what is left of earlier statements. */
static bool settle(struct pipeline *pipe, struct error *err)
{
    if (pipe->loss.code != ERROR_NONE) {
        *err = pipe->loss;
        return false;
    }
    while (pipe->syncs > 0) {
        if (!skip_result(pipe, err))
            return false;
        pipe->syncs -= PQresultStatus(pipe->row) == PGRES_PIPELINE_SYNC;
    }
    return true;
}

/* Sends the statement that was queued last, and reads up to its results. */
static bool exchange(struct pipeline *pipe, struct error *err)
{
    unsigned ahead = pipe->deferred;
    if (!send_sync(pipe, err))
        return false;
    for (; ahead > 0; ahead -= !pipe->row)
        if (!skip_result(pipe, err))
            return false;
    return true;
}

/* An idle connection has nothing to read, unless the server has closed it. */
bool db_is_lost(struct db *db)
{
    struct pipeline *pipe = OWNER(db, struct pipeline, db);
    struct error ignored;
    return !settle(pipe, &ignored) ||
           poll(&(struct pollfd){PQsocket(pipe->connection), POLLIN, 0}, 1, 0) != 0;
}

/* ---- Statements ---- */

struct arguments {
    int count;
    Oid types[MAX_ARGUMENTS]; /* 0, for a NULL, leaves the type to the server */
    const char *values[MAX_ARGUMENTS];
    int sizes[MAX_ARGUMENTS], formats[MAX_ARGUMENTS];
    uint64_t numbers[MAX_ARGUMENTS];
};

static bool encode(struct arguments *out, const struct db_value *args, struct error *err)
{
    for (out->count = 0; args && args->type != DB_END; args++) {
        const int i = out->count++;
        if (i == MAX_ARGUMENTS)
            return FAIL(err, ERROR_INTERNAL, "database: too many arguments");
        out->formats[i] = BINARY;
        if (args->type == DB_TEXT) {
            out->types[i] = args->text ? OID_TEXT : 0;
            out->values[i] = args->text;
            out->sizes[i] = args->text ? (int)strlen(args->text) : 0;
        } else if (args->type == DB_BLOB) {
            out->types[i] = OID_BYTEA;
            out->values[i] = (const char *)args->blob.data;
            out->sizes[i] = (int)args->blob.size;
        } else {
            out->types[i] = args->type == DB_INT ? OID_INT8 : OID_FLOAT8;
            out->numbers[i] = htobe64((uint64_t)args->integer); /* or the real's bits */
            out->values[i] = (const char *)&out->numbers[i];
            out->sizes[i] = sizeof out->numbers[i];
        }
    }
    return true;
}

static bool prepare(struct pipeline *pipe, const char *name, const char *sql,
                    const struct arguments *arguments, struct error *err)
{
    char *text = strdup(sql);
    if (!text)
        return FAIL_MEMORY(err);
    for (char *mark = text; (mark = strchr(mark, '?')); mark++)
        if (isdigit((unsigned char)mark[1]))
            *mark = '$';
    const int sent =
        PQsendPrepare(pipe->connection, name, text, arguments->count, arguments->types);
    free(text);
    if (!check_call(pipe, sent, err) || !exchange(pipe, err) || !pipeline_next(&pipe->db, err))
        return false;
    pipe->db.statements[pipe->db.statement_count++] = sql;
    return true;
}

static bool enqueue(struct pipeline *pipe, const char *sql, const struct db_value *args,
                    struct error *err)
{
    /* The arguments may point into the current row. */
    PGresult *earlier = pipe->row;
    pipe->row = NULL;
    struct arguments in;
    size_t number = 0;
    char name[NAME_SIZE];
    bool ok = settle(pipe, err) && encode(&in, args, err) &&
              db_find_statement(&pipe->db, sql, &number, err);
    snprintf(name, sizeof name, "%zu", number);
    ok = ok && (number < pipe->db.statement_count || prepare(pipe, name, sql, &in, err)) &&
         check_call(pipe,
                    PQsendQueryPrepared(pipe->connection, name, in.count, in.values, in.sizes,
                                        in.formats, BINARY),
                    err);
    PQclear(earlier);
    pipe->db.has_row = false;
    return ok;
}

static bool enqueue_once(struct pipeline *pipe, const char *sql, struct error *err)
{
    return settle(pipe, err) &&
           check_call(pipe, PQsendQueryParams(pipe->connection, sql, 0, NULL, NULL, NULL, NULL, 1),
                      err);
}

static bool first_row(struct pipeline *pipe, struct error *err)
{
    return exchange(pipe, err) && check_call(pipe, PQsetSingleRowMode(pipe->connection), err) &&
           pipeline_next(&pipe->db, err);
}

bool pipeline_run(struct db *db, const char *sql, const struct db_value *args, struct error *err)
{
    struct pipeline *pipe = OWNER(db, struct pipeline, db);
    /* The server would answer this with a rollback, and call that a success. */
    if (strcmp(sql, "COMMIT") == 0 && settle(pipe, err) &&
        PQtransactionStatus(pipe->connection) == PQTRANS_INERROR)
        return FAIL(err, ERROR_INTERNAL, "database: a statement failed before the commit");
    return enqueue(pipe, sql, args, err) && first_row(pipe, err);
}

bool pipeline_run_once(struct db *db, const char *sql, struct error *err)
{
    struct pipeline *pipe = OWNER(db, struct pipeline, db);
    return enqueue_once(pipe, sql, err) && first_row(pipe, err);
}

bool pipeline_defer(struct db *db, const char *sql, const struct db_value *args, struct error *err)
{
    struct pipeline *pipe = OWNER(db, struct pipeline, db);
    const bool ok = enqueue(pipe, sql, args, err);
    pipe->deferred += ok;
    return ok;
}

void pipeline_rollback(struct db *db)
{
    struct pipeline *pipe = OWNER(db, struct pipeline, db);
    struct error ignored;
    if (settle(pipe, &ignored) && PQtransactionStatus(pipe->connection) != PQTRANS_IDLE &&
        enqueue_once(pipe, "ROLLBACK", &ignored))
        send_sync(pipe, &ignored);
}

/* ---- Rows ---- */

static bool check_types(const PGresult *row, struct error *err)
{
    for (int i = PQnfields(row); i-- > 0;) {
        const Oid type = PQftype(row, i);
        if (type != OID_BOOL && type != OID_BYTEA && type != OID_INT8 && type != OID_INT4 &&
            type != OID_TEXT && type != OID_FLOAT8)
            return FAIL(err, ERROR_INTERNAL, "database: column %s needs a cast", PQfname(row, i));
    }
    return true;
}

bool pipeline_next(struct db *db, struct error *err)
{
    struct pipeline *pipe = OWNER(db, struct pipeline, db);
    if (!receive(pipe, err) || !check(pipe, pipe->row, err))
        return false;
    db->has_row = PQresultStatus(pipe->row) == PGRES_SINGLE_TUPLE;
    if (db->has_row)
        return check_types(pipe->row, err);
    db->changes = strtoll(PQcmdTuples(pipe->row), NULL, 10);
    return settle(pipe, err); /* outside a transaction, the sync is the commit */
}

static const PGresult *row_of(const struct db *db)
{
    return ((const struct pipeline *)db)->row;
}

int pipeline_columns(const struct db *db)
{
    return PQnfields(row_of(db));
}

const char *pipeline_column_name(const struct db *db, int column)
{
    return PQfname(row_of(db), column);
}

struct db_value pipeline_column(const struct db *db, int column)
{
    const PGresult *row = row_of(db);
    if (PQgetisnull(row, 0, column))
        return TEXT(NULL);
    const Oid type = PQftype(row, column);
    const struct bytes value = {(uint8_t *)PQgetvalue(row, 0, column),
                                (size_t)PQgetlength(row, 0, column)};
    if (type == OID_TEXT)
        return TEXT((const char *)value.data);
    if (type == OID_BYTEA)
        return BLOB(value);
    uint64_t bits = value.data[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < value.size; i++)
        bits = bits << 8 | value.data[i];
    return (struct db_value){type == OID_FLOAT8 ? DB_REAL : DB_INT, .integer = (int64_t)bits};
}
