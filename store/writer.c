#include "store/writer.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/cluster.h"

#include <stdlib.h>

enum {
    MAX_BATCH = 512,
    GATHER_MS = 3,
    RETRY_MS = 200,      /* at most, between purges that fail */
    PATIENCE_MS = 45000, /* of an erasure: less than a client's */
};

#define NEVER INT64_MAX

struct entry {
    struct store_job *job;
    bool failed, erases;
    struct error error;
};

struct writer {
    struct store_tx *tx;
    bool shared;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the queue and `stopping` */
    pthread_cond_t wake;
    struct store_job *first, **end;
    bool stopping;
    struct entry batch[MAX_BATCH], waiting[MAX_BATCH];
    size_t waiting_count;
    int64_t waiting_since_ms;
    int64_t purge_at_ms; /* NEVER while none is owed */
};

/* Waits for jobs, or until it is time to purge or to stop. */
static size_t take_batch(struct writer *writer, bool *last)
{
    const int64_t until_ms = writer->purge_at_ms;
    const struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    size_t count = 0;
    pthread_mutex_lock(&writer->lock);
    const bool idle = !writer->first;
    for (int status = 0; !writer->first && !writer->stopping && status == 0;)
        status = until_ms == NEVER ? pthread_cond_wait(&writer->wake, &writer->lock)
                                   : pthread_cond_timedwait(&writer->wake, &writer->lock, &until);
    if (idle && writer->first && writer->first->gathers) {
        pthread_mutex_unlock(&writer->lock);
        nanosleep(&(struct timespec){.tv_nsec = GATHER_MS * 1000000L}, NULL);
        pthread_mutex_lock(&writer->lock);
    }
    const size_t most = writer->shared ? DB_MAX_SUBJECTS : MAX_BATCH;
    for (; writer->first && count < most; writer->first = writer->first->next) {
        struct entry *entry = &writer->batch[count++];
        entry->job = writer->first;
        entry->failed = entry->erases = false;
    }
    if (!writer->first)
        writer->end = &writer->first;
    *last = writer->stopping && !writer->first;
    pthread_mutex_unlock(&writer->lock);
    return count;
}

/* A job's own failure undoes that job alone. False means that the whole transaction is lost. */
static bool run_job(struct store_tx *tx, struct entry *entry, struct error *err)
{
    if (!db_defer(tx->db, "SAVEPOINT job", NULL, err))
        return false;
    tx->erases = false;
    entry->failed = !entry->job->run(tx, entry->job->context, &entry->error);
    entry->erases = tx->erases;
    if (entry->failed && !db_run(tx->db, "ROLLBACK TO job", NULL, err)) {
        *err = entry->error; /* a full disk rolls everything back, and this is the cause */
        return false;
    }
    return db_defer(tx->db, "RELEASE job", NULL, err);
}

/* One job with no subject needs the whole database. */
static bool begin_batch(const struct writer *writer, size_t count, struct error *err)
{
    int64_t subjects[MAX_BATCH];
    size_t named = 0;
    while (named < count && (subjects[named] = writer->batch[named].job->subject))
        named++;
    return store_connect(writer->tx, db_start_writing, err) &&
           db_begin_writing(writer->tx->db, subjects, named == count ? count : 0, err);
}

static bool commit_batch(struct writer *writer, size_t count, struct error *err)
{
    struct store_tx *tx = writer->tx;
    bool ok = begin_batch(writer, count, err), erased = false;
    for (struct entry *entry = writer->batch; ok && entry < writer->batch + count; entry++) {
        ok = run_job(tx, entry, err);
        erased |= entry->erases && !entry->failed;
    }
    ok = ok && (!erased || !writer->shared || cluster_count_erasure(tx->db, err)) &&
         db_run(tx->db, "COMMIT", NULL, err);
    db_rollback(tx->db);
    return ok;
}

static void finish(const struct entry *entry, const struct error *err)
{
    entry->job->done(entry->job->context, err ? err : entry->failed ? &entry->error : NULL);
}

static void tell_listeners(struct writer *writer)
{
    const struct buffer *erased = &writer->tx->erased;
    store_tell_listeners(writer->tx->store, (const struct store_erased *)erased->data,
                         erased->size / sizeof(struct store_erased));
}

/* Answers the erasures that have waited, unless there is hope in their waiting longer. */
static void purge(struct writer *writer, bool last_chance)
{
    struct error err;
    const bool purged = db_purge(writer->tx->db, &err);
    const int64_t now_ms = clock_monotonic_ms(), waited_ms = now_ms - writer->waiting_since_ms;
    writer->purge_at_ms = purged ? NEVER : now_ms + (waited_ms < RETRY_MS ? waited_ms : RETRY_MS);
    if (!purged && err.code == ERROR_DEADLINE && waited_ms < PATIENCE_MS && !last_chance)
        return;
    if (!purged && writer->waiting_count > 0) {
        err.code = ERROR_UNAVAILABLE;
        error_prefix(&err, "deleted, but not yet wiped from disk");
        log_error("%s", err.message);
    }
    if (writer->waiting_count > 0)
        tell_listeners(writer); /* an older read may have filled a cache since the commit */
    for (size_t i = 0; i < writer->waiting_count; i++)
        finish(&writer->waiting[i], purged ? NULL : &err);
    writer->waiting_count = 0;
}

static void wait_for_purge(struct writer *writer, const struct entry *entry)
{
    if (writer->waiting_count == MAX_BATCH)
        purge(writer, true);
    if (writer->waiting_count == 0)
        writer->waiting_since_ms = writer->purge_at_ms = clock_monotonic_ms();
    writer->waiting[writer->waiting_count++] = *entry;
}

static void serve_batch(struct writer *writer, size_t count)
{
    struct error err;
    const bool committed = commit_batch(writer, count, &err);
    bool erases = false;
    for (size_t i = 0; i < count; i++)
        erases |= writer->batch[i].erases;
    if (!committed && !store_is_away(writer->tx->store))
        log_error("%s", err.message);
    if (committed && (erases || writer->tx->notifies))
        tell_listeners(writer);
    writer->tx->notifies = false;
    buffer_release(&writer->tx->erased);

    for (size_t i = 0; i < count; i++) {
        if (committed && writer->batch[i].erases && !writer->shared)
            wait_for_purge(writer, &writer->batch[i]);
        else
            finish(&writer->batch[i], committed ? NULL : &err);
    }
}

static void *serve(void *context)
{
    struct writer *writer = context;
    if (!writer->shared)
        purge(writer, false); /* finishes an erasure that a crash cut short */
    for (bool last = false; !last;) {
        const size_t count = take_batch(writer, &last);
        if (count > 0)
            serve_batch(writer, count);
        if (writer->purge_at_ms != NEVER && (last || clock_monotonic_ms() >= writer->purge_at_ms))
            purge(writer, last);
    }
    return NULL;
}

bool writer_start(struct writer **out, struct store_tx *tx, bool shared, struct error *err)
{
    struct writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return FAIL_MEMORY(err);
    writer->tx = tx;
    writer->shared = shared;
    writer->purge_at_ms = NEVER;
    writer->end = &writer->first;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&writer->wake, &monotonic);

    if (!store_start_thread(&writer->thread, serve, writer, "store", err)) {
        free(writer);
        return false;
    }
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
