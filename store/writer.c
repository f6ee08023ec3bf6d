#include "store/writer.h"

#include "base/log.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

enum { MAX_BATCH = 512 };

struct entry {
    struct store_job *job;
    bool failed, erases;
    struct error error;
};

struct writer {
    struct store_tx *tx;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the queue and `stopping` */
    pthread_cond_t wake;
    struct store_job *first, **end;
    bool stopping;
    struct entry batch[MAX_BATCH];
};

/* Waits for jobs, and gives none only when it is time to stop. */
static size_t take_batch(struct writer *writer)
{
    size_t count = 0;
    pthread_mutex_lock(&writer->lock);
    while (!writer->first && !writer->stopping)
        pthread_cond_wait(&writer->wake, &writer->lock);
    for (; writer->first && count < MAX_BATCH; writer->first = writer->first->next) {
        struct entry *entry = &writer->batch[count++];
        entry->job = writer->first;
        entry->failed = entry->erases = false;
    }
    if (!writer->first)
        writer->end = &writer->first;
    pthread_mutex_unlock(&writer->lock);
    return count;
}

/* A job's own failure undoes that job alone. False means that the whole transaction is lost. */
static bool run_job(struct store_tx *tx, struct entry *entry, struct error *err)
{
    if (!db_run(tx->db, "SAVEPOINT job", NULL, err))
        return false;
    tx->erases = false;
    entry->failed = !entry->job->run(tx, entry->job->context, &entry->error);
    entry->erases = tx->erases;
    if (entry->failed && !db_run(tx->db, "ROLLBACK TO job", NULL, err)) {
        *err = entry->error; /* a full disk rolls everything back, and this is the cause */
        return false;
    }
    return db_run(tx->db, "RELEASE job", NULL, err);
}

static bool commit_batch(struct writer *writer, size_t count, struct error *err)
{
    struct db *db = writer->tx->db;
    bool ok = db_run(db, "BEGIN IMMEDIATE", NULL, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = run_job(writer->tx, &writer->batch[i], err);
    ok = ok && db_run(db, "COMMIT", NULL, err);
    db_rollback(db);
    return ok;
}

static void serve_batch(struct writer *writer, size_t count)
{
    struct error err;
    const bool committed = commit_batch(writer, count, &err);
    bool erases = false;
    for (size_t i = 0; i < count; i++)
        erases |= writer->batch[i].erases;
    const bool purged = committed && (!erases || db_purge(writer->tx->db, &err) ||
                                      FAIL_WITHIN(&err, "deleted, but not yet wiped from disk"));
    if (!purged)
        log_error("%s", err.message);

    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = &writer->batch[i];
        const struct error *result = entry->failed ? &entry->error : NULL;
        if (!committed || (entry->erases && !purged))
            result = &err;
        entry->job->done(entry->job->context, result);
    }
}

static void *serve(void *context)
{
    for (size_t count; (count = take_batch(context)) > 0;)
        serve_batch(context, count);
    return NULL;
}

bool writer_start(struct writer **out, struct store_tx *tx, struct error *err)
{
    struct writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return FAIL_MEMORY(err);
    writer->tx = tx;
    writer->end = &writer->first;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->wake, NULL);

    /* The thread inherits a full mask, which leaves signals to the program. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int status = pthread_create(&writer->thread, NULL, serve, writer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status != 0) {
        free(writer);
        return FAIL(err, ERROR_EXHAUSTED, "cannot start the store's thread");
    }
    pthread_setname_np(writer->thread, "store");
    *out = writer;
    return true;
}

void writer_stop(struct writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    pthread_cond_destroy(&writer->wake);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

void writer_submit(struct writer *writer, struct store_job *job)
{
    job->next = NULL;
    pthread_mutex_lock(&writer->lock);
    *writer->end = job;
    writer->end = &job->next;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->lock);
}
