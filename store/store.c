#include "base/log.h"
#include "store/cluster.h"
#include "store/folder.h"
#include "store/writer.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct store {
    int folder_lock;
    char database[PATH_MAX];
    struct key key;
    struct store_tx blank;   /* what every transaction starts as */
    struct cluster *cluster; /* NULL with SQLite */
    pthread_mutex_t lock;    /* guards the next two */
    struct store_tx *idle;   /* readers' connections: as many as ever read at once */
    struct store_listener *listeners;
    /* The first takes the jobs with no subject, or all if it is the only one. */
    size_t writer_count;
    struct {
        struct store_tx tx;
        struct writer *writer;
    } writers[];
};

/* ---- Opening and closing ---- */

static bool open_database(struct store *store, const char *folder,
                          const struct store_server *server, struct error *err)
{
    struct db **db = &store->writers[0].tx.db;
    if (!server)
        return folder_check_local(folder, err) && db_open(db, store->database, err);
    if (access(store->database, F_OK) == 0)
        log_warning("%s is not in use, and no erasure reaches it: move it with viv, or destroy it",
                    store->database);
    return cluster_new(&store->cluster, server, err) &&
           cluster_connect_first(store->cluster, db, err);
}

static bool start_threads(struct store *store, struct error *err)
{
    for (size_t i = 0; i < store->writer_count; i++)
        if (!writer_start(&store->writers[i].writer, &store->writers[i].tx, store->cluster, err))
            return false;
    return !store->cluster || cluster_start(store->cluster, &store->blank, err);
}

bool store_open_on(struct store **out, const char *folder, const char *key_path,
                   const struct store_server *server, struct error *err)
{
    int64_t daemon = 0;
    if (!seal_random(&daemon, sizeof daemon, err))
        return false;
    const size_t writers = 1 + (server ? server->writers : 0);
    struct store *store = calloc(1, sizeof *store + writers * sizeof *store->writers);
    if (!store)
        return FAIL_MEMORY(err);
    store->folder_lock = -1;
    store->blank = (struct store_tx){.key = &store->key, .store = store, .daemon = daemon};
    while (store->writer_count < writers)
        store->writers[store->writer_count++].tx = store->blank;
    pthread_mutex_init(&store->lock, NULL);

    char own_key[PATH_MAX];
    char token_path[PATH_MAX];
    if (!folder_path(store->database, folder, FOLDER_DATABASE, err) ||
        !folder_path(own_key, folder, FOLDER_KEY, err) ||
        !folder_path(token_path, folder, STORE_TOKEN_FILE, err) ||
        !folder_lock(&store->folder_lock, folder, err) ||
        !open_database(store, folder, server, err) ||
        !schema_open(store->writers[0].tx.db, &store->key, key_path ? key_path : own_key, err) ||
        (server && !folder_mark_shared(folder, err)) || !start_threads(store, err) ||
        !store_write_wait(store, tenants_start, token_path, err)) {
        store_close(store);
        return false;
    }
    *out = store;
    return true;
}

bool store_open(struct store **out, const char *folder, const char *key_path, struct error *err)
{
    return store_open_on(out, folder, key_path, NULL, err);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    cluster_stop(store->cluster);
    for (size_t i = 0; i < store->writer_count; i++)
        writer_stop(store->writers[i].writer);
    while (store->idle) {
        struct store_tx *tx = store->idle;
        store->idle = tx->next;
        db_close(tx->db);
        buffer_release(&tx->erased);
        free(tx);
    }
    for (size_t i = 0; i < store->writer_count; i++)
        db_close(store->writers[i].tx.db); /* last, so that it folds SQLite's log into its file */
    cluster_free(store->cluster);
    if (store->folder_lock >= 0)
        close(store->folder_lock);
    pthread_mutex_destroy(&store->lock);
    explicit_bzero(&store->key, sizeof store->key);
    free(store);
}

bool store_start_thread(pthread_t *out, void *(*run)(void *), void *context, const char *name,
                        struct error *err)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* which the thread inherits */
    const int status = pthread_create(out, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status != 0)
        return FAIL(err, ERROR_EXHAUSTED, "cannot start the store's thread");
    pthread_setname_np(*out, name);
    return true;
}

/* ---- Connections ---- */

bool store_check_address(const char *address, struct error *err)
{
    return db_check_address(address, err);
}

bool store_is_away(const struct store *store)
{
    return store->cluster && cluster_is_away(store->cluster);
}

bool store_connect(struct store_tx *tx, bool (*set_up)(struct db *db, struct error *err),
                   struct error *err)
{
    const struct store *store = tx->store;
    if (store->cluster)
        return cluster_connect(store->cluster, tx, set_up, err);
    if (tx->db || (db_open(&tx->db, store->database, err) && set_up(tx->db, err)))
        return true;
    db_close(tx->db);
    tx->db = NULL;
    return false;
}

/* ---- Reading ---- */

bool store_read_begin(struct store_tx **out, struct store *store, struct error *err)
{
    pthread_mutex_lock(&store->lock);
    struct store_tx *tx = store->idle;
    if (tx)
        store->idle = tx->next;
    pthread_mutex_unlock(&store->lock);
    if (!tx && (tx = malloc(sizeof *tx)))
        *tx = store->blank;

    const bool ok = (tx || FAIL_MEMORY(err)) && store_connect(tx, db_only_read, err) &&
                    db_begin_reading(tx->db, err);
    if (!ok)
        store_read_end(tx);
    *out = ok ? tx : NULL;
    return ok;
}

void store_read_end(struct store_tx *tx)
{
    if (!tx)
        return;
    struct store *store = tx->store;
    db_rollback(tx->db);
    pthread_mutex_lock(&store->lock);
    tx->next = store->idle;
    store->idle = tx;
    pthread_mutex_unlock(&store->lock);
}

/* ---- Writing ---- */

/* FNV-1a. Two speakers with one hash only wait for each other. */
int64_t store_subject(const char *tenant, const char *name)
{
    uint64_t hash = 0xcbf29ce484222325U;
    const char *const texts[] = {tenant, "\n", name};
    for (size_t i = 0; i < COUNT(texts); i++)
        for (const char *at = texts[i]; *at; at++)
            hash = (hash ^ (uint8_t)*at) * 0x100000001b3U;
    return (int64_t)(hash >> 2) + 1;
}

void store_write(struct store *store, struct store_job *job)
{
    const size_t others = store->writer_count - 1;
    const size_t index = others && job->subject ? 1 + (size_t)job->subject % others : 0;
    writer_submit(store->writers[index].writer, job);
}

void store_listen(struct store *store, struct store_listener *listener)
{
    pthread_mutex_lock(&store->lock);
    listener->next = store->listeners;
    store->listeners = listener;
    pthread_mutex_unlock(&store->lock);
}

void store_tell_listeners(struct store *store, const struct store_erased *who, size_t count)
{
    pthread_mutex_lock(&store->lock);
    const struct store_listener *listener = store->listeners;
    pthread_mutex_unlock(&store->lock);
    for (; listener; listener = listener->next)
        listener->erased(listener->context, who, count);
}

struct waiter {
    store_change *run;
    void *context;
    struct error *err;
    bool ok;
    sem_t done;
};

static bool run_for_waiter(struct store_tx *tx, void *context, struct error *err)
{
    const struct waiter *waiter = context;
    return waiter->run(tx, waiter->context, err);
}

static void wake_waiter(void *context, const struct error *err)
{
    struct waiter *waiter = context;
    waiter->ok = !err;
    if (err)
        *waiter->err = *err;
    sem_post(&waiter->done);
}

bool store_write_about(struct store *store, int64_t subject, store_change *run, void *context,
                       struct error *err)
{
    struct waiter waiter = {.run = run, .context = context, .err = err};
    struct store_job job = {
        .run = run_for_waiter, .done = wake_waiter, .context = &waiter, .subject = subject};
    sem_init(&waiter.done, 0, 0);
    store_write(store, &job);
    while (sem_wait(&waiter.done) != 0)
        continue; /* a signal */
    sem_destroy(&waiter.done);
    return waiter.ok;
}

bool store_write_wait(struct store *store, store_change *run, void *context, struct error *err)
{
    return store_write_about(store, 0, run, context, err);
}
