#include "store/cluster.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/pause.h"
#include "store/leases.h"
#include "store/master_key.h"

#include <stdlib.h>
#include <string.h>

enum {
    PULSE_MS = 250,
    CHORES_MS = 1000,
    PATIENCE = 20,         /* timeouts: of one statement, while the pulse is good */
    SETTLED_ROUNDS = 3,    /* of chores with no outage, so that all have renewed their leases */
    WIPE_CLAIM_MS = 60000, /* after which a wipe whose daemon died is another's */
    WIPE_RETRY_MS = 5000,
    WIPE_REST = 200, /* times as long as a wipe took, since lookups wait for it */
};

struct cluster {
    struct db_server server;
    atomic_bool away;
    atomic_uint outages;
    struct store_tx pulse, chores;
    _Atomic int64_t erasures; /* as the pulse last found them */
    struct pause pause;
    pthread_t threads[2];
    size_t thread_count;
    char address[];
};

/* ---- Connections ---- */

/* The key can't be rotated while a daemon is connected, but may have been since it last was. */
static bool reconnect(struct store_tx *tx, const struct db_server *server,
                      bool (*set_up)(struct db *db, struct error *err), struct error *err)
{
    struct db *db = NULL;
    if (db_connect(&db, server, err) && db_attend(db, false, err) && schema_check(db, err) &&
        master_key_check(tx->key, db, "the key that this daemon started with", err) &&
        set_up(db, err)) {
        tx->db = db;
        return true;
    }
    db_close(db);
    err->code = ERROR_UNAVAILABLE;
    return false;
}

static void disconnect(struct store_tx *tx)
{
    db_close(tx->db);
    tx->db = NULL;
}

bool cluster_connect_first(struct cluster *cluster, struct db **out, struct error *err)
{
    return db_connect(out, &cluster->server, err) && db_attend(*out, false, err);
}

bool cluster_is_away(const struct cluster *cluster)
{
    return cluster->away;
}

/* A connection from before an outage may lead to a machine that is gone, and show no sign of it. */
bool cluster_connect(struct cluster *cluster, struct store_tx *tx,
                     bool (*set_up)(struct db *db, struct error *err), struct error *err)
{
    const unsigned outages = cluster->outages;
    if (tx->db && (tx->outages != outages || db_is_lost(tx->db)))
        disconnect(tx);
    tx->outages = outages;
    if (cluster->away)
        return FAIL(err, ERROR_UNAVAILABLE, "the database is away");
    return tx->db || reconnect(tx, &cluster->server, set_up, err);
}

/* ---- The pulse ---- */

static bool take_pulse(struct cluster *cluster, int64_t *erasures, struct error *err)
{
    struct store_tx *tx = &cluster->pulse;
    const unsigned timeout_ms = cluster->server.timeout_ms;
    const struct db_server server = {cluster->address, timeout_ms, .patience_ms = timeout_ms};
    if (tx->db && db_is_lost(tx->db))
        disconnect(tx);
    if ((!tx->db && !reconnect(tx, &server, db_only_read, err)) || !schema_check(tx->db, err) ||
        !db_run(tx->db, "SELECT total FROM erasures", NULL, err)) {
        disconnect(tx);
        return false;
    }
    *erasures = db_int(tx->db, 0);
    return true;
}

static void *follow_pulse(void *context)
{
    struct cluster *cluster = context;
    struct error err, logged = {0};
    do {
        int64_t erasures = 0;
        if (take_pulse(cluster, &erasures, &err)) {
            if (atomic_exchange(&cluster->away, false))
                log_info("the database is back");
            cluster->erasures = erasures;
            *logged.message = '\0';
        } else if (strcmp(err.message, logged.message) != 0) {
            cluster->away = true;
            cluster->outages++;
            log_error("calls are refused until the database is back: %s", err.message);
            logged = err;
        }
    } while (pause_for(&cluster->pause, PULSE_MS));
    return NULL;
}

/* ---- Chores ---- */

bool cluster_count_erasure(struct db *db, struct error *err)
{
    return db_defer(db, "UPDATE erasures SET total = total + 1", NULL, err);
}

/* Whichever daemon first finds one due wipes for all. */
static bool wipe(struct store_tx *tx, struct error *err)
{
    const int64_t began_ms = clock_unix_ms();
    if (!db_run(tx->db,
                "UPDATE erasures SET wipe_after_ms = ?2 WHERE total > wiped AND wipe_after_ms <= ?1"
                " RETURNING total",
                ARGS(INT(began_ms), INT(began_ms + WIPE_CLAIM_MS)), err))
        return false;
    if (!db_has_row(tx->db))
        return true;
    const int64_t total = db_int(tx->db, 0);
    const bool wiped = db_next(tx->db, err) && db_purge(tx->db, err);
    if (!wiped)
        log_warning("erased keys are not yet wiped from the server's files: %s", err->message);
    const int64_t now_ms = clock_unix_ms();
    const int64_t rest_ms = wiped ? WIPE_REST * (now_ms - began_ms) : WIPE_RETRY_MS;
    return db_run(tx->db, "UPDATE erasures SET wiped = greatest(wiped, ?1), wipe_after_ms = ?2",
                  ARGS(INT(wiped ? total : 0), INT(now_ms + rest_ms)), err);
}

static void *do_chores(void *context)
{
    struct cluster *cluster = context;
    struct store_tx *tx = &cluster->chores;
    int64_t told = -1;
    for (unsigned rounds = 0; pause_for(&cluster->pause, CHORES_MS);) {
        struct error err;
        const unsigned outages = tx->outages;
        bool ok = cluster_connect(cluster, tx, db_start_writing, &err);
        rounds = ok && tx->outages == outages ? rounds + 1 : 0;
        const int64_t erasures = cluster->erasures;
        if (erasures != told || (rounds == 0 && ok))
            store_tell_listeners(tx->store, NULL, 0);
        told = erasures;
        ok = ok && leases_renew(tx, &err) && wipe(tx, &err) &&
             (rounds < SETTLED_ROUNDS || leases_erase_lapsed(tx, &err));
        if (!ok && !cluster->away)
            log_warning("%s", err.message);
    }
    return NULL;
}

/* ---- Starting and stopping ---- */

bool cluster_new(struct cluster **out, const struct store_server *server, struct error *err)
{
    const size_t size = strlen(server->address) + 1;
    struct cluster *cluster = *out = calloc(1, sizeof *cluster + size);
    if (!cluster)
        return FAIL_MEMORY(err);
    cluster->server =
        (struct db_server){memcpy(cluster->address, server->address, size), server->timeout_ms,
                           PATIENCE * server->timeout_ms, &cluster->away};
    pause_init(&cluster->pause);
    return true;
}

static bool start_thread(struct cluster *cluster, void *(*run)(void *), const char *name,
                         struct error *err)
{
    const bool ok =
        store_start_thread(&cluster->threads[cluster->thread_count], run, cluster, name, err);
    cluster->thread_count += ok;
    return ok;
}

bool cluster_start(struct cluster *cluster, const struct store_tx *model, struct error *err)
{
    cluster->pulse = cluster->chores = *model;
    return start_thread(cluster, follow_pulse, "store-pulse", err) &&
           start_thread(cluster, do_chores, "store-chores", err);
}

void cluster_stop(struct cluster *cluster)
{
    if (!cluster)
        return;
    pause_end(&cluster->pause);
    while (cluster->thread_count > 0)
        pthread_join(cluster->threads[--cluster->thread_count], NULL);
}

void cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    disconnect(&cluster->pulse);
    disconnect(&cluster->chores);
    explicit_bzero(cluster->address, strlen(cluster->address));
    free(cluster);
}
