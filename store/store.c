#include "store/folder.h"
#include "store/writer.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct store {
    int folder_lock;
    char database[PATH_MAX];
    struct key key;
    struct store_tx writing;
    struct writer *writer;
    pthread_mutex_t idle_lock;
    struct store_tx *idle; /* readers' connections: as many as ever read at once */
};

bool store_open(struct store **out, const char *folder, const char *key_path, struct error *err)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store)
        return FAIL_MEMORY(err);
    store->folder_lock = -1;
    store->writing.key = &store->key;
    pthread_mutex_init(&store->idle_lock, NULL);

    char own_key[PATH_MAX];
    char token_path[PATH_MAX];
    if (!folder_path(store->database, folder, FOLDER_DATABASE, err) ||
        !folder_path(own_key, folder, FOLDER_KEY, err) ||
        !folder_path(token_path, folder, STORE_TOKEN_FILE, err) ||
        !folder_lock(&store->folder_lock, folder, err) ||
        !db_open(&store->writing.db, store->database, err) ||
        !schema_open(store->writing.db, &store->key, key_path ? key_path : own_key, err) ||
        !writer_start(&store->writer, &store->writing, err) ||
        !store_write_wait(store, tenants_start, token_path, err)) {
        store_close(store);
        return false;
    }
    *out = store;
    return true;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    writer_stop(store->writer);
    while (store->idle) {
        struct store_tx *tx = store->idle;
        store->idle = tx->next;
        db_close(tx->db);
        free(tx);
    }
    db_close(store->writing.db); /* last, so that it folds the log into the database */
    if (store->folder_lock >= 0)
        close(store->folder_lock);
    pthread_mutex_destroy(&store->idle_lock);
    explicit_bzero(&store->key, sizeof store->key);
    free(store);
}

static bool take_reader(struct store_tx **out, struct store *store, struct error *err)
{
    pthread_mutex_lock(&store->idle_lock);
    *out = store->idle;
    if (*out)
        store->idle = (*out)->next;
    pthread_mutex_unlock(&store->idle_lock);
    if (*out)
        return true;

    struct store_tx *tx = malloc(sizeof *tx);
    if (!tx)
        return FAIL_MEMORY(err);
    *tx = (struct store_tx){.store = store, .key = &store->key};
    if (!db_open(&tx->db, store->database, err) || !db_only_read(tx->db, err)) {
        db_close(tx->db);
        free(tx);
        return false;
    }
    *out = tx;
    return true;
}

bool store_read_begin(struct store_tx **out, struct store *store, struct error *err)
{
    if (take_reader(out, store, err) && db_run((*out)->db, "BEGIN", NULL, err))
        return true;
    store_read_end(*out);
    *out = NULL;
    return false;
}

void store_read_end(struct store_tx *tx)
{
    if (!tx)
        return;
    struct store *store = tx->store;
    db_rollback(tx->db);
    pthread_mutex_lock(&store->idle_lock);
    tx->next = store->idle;
    store->idle = tx;
    pthread_mutex_unlock(&store->idle_lock);
}

void store_write(struct store *store, struct store_job *job)
{
    writer_submit(store->writer, job);
}

void store_listen(struct store *store, struct store_listener *listener)
{
    writer_listen(store->writer, listener);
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

bool store_write_wait(struct store *store, store_change *run, void *context, struct error *err)
{
    struct waiter waiter = {.run = run, .context = context, .err = err};
    struct store_job job = {.run = run_for_waiter, .done = wake_waiter, .context = &waiter};
    sem_init(&waiter.done, 0, 0);
    store_write(store, &job);
    while (sem_wait(&waiter.done) != 0)
        continue; /* a signal */
    sem_destroy(&waiter.done);
    return waiter.ok;
}
