#include "daemon/rebuild.h"

#include "base/clock.h"
#include "daemon/enrolling.h"
#include "daemon/sketching.h"
#include "store/stale.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SHARE = 4,          /* one part in so many of the workers' time */
    RECOUNT_MS = 10000, /* calls and erasures lower the count too */
    FIRST_RETRY_MS = 60000,
    LAST_RETRY_MS = 24 * 3600000,
};

struct rebuild {
    const struct daemon *daemon;
    pthread_t thread;
    sem_t wake;
    atomic_bool stopping, past_listed;
    atomic_size_t left, failed;
    int64_t counted_ms;
};

struct rebuilt {
    const struct daemon *daemon;
    struct speaker_id id;
    int64_t revision;
    struct bytes voiceprint;
};

bool rebuild_commit(struct store_tx *tx, const struct daemon *daemon, struct speaker_id id,
                    int64_t revision, struct bytes voiceprint, struct error *err)
{
    return store_put_rebuilt(tx, id, revision, models_id(daemon->models), voiceprint, err) &&
           sketching_renew(tx, daemon, id, err);
}

static bool commit(struct store_tx *tx, void *context, struct error *err)
{
    const struct rebuilt *it = context;
    return rebuild_commit(tx, it->daemon, it->id, it->revision, it->voiceprint, err);
}

static bool recount(struct rebuild *rebuild, struct error *err)
{
    const struct daemon *daemon = rebuild->daemon;
    struct store_tx *tx = NULL;
    size_t left = 0;
    const bool ok = store_read_begin(&tx, daemon->crew.store, err) &&
                    store_count_stale(tx, models_id(daemon->models), &left, err);
    store_read_end(tx);
    if (ok)
        rebuild->left = left;
    rebuild->counted_ms = clock_monotonic_ms();
    return ok;
}

static void rest(struct rebuild *rebuild, int64_t ms)
{
    const int64_t until_ms = clock_monotonic_ms() + ms;
    const struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    while (!rebuild->stopping && clock_monotonic_ms() < until_ms)
        sem_clockwait(&rebuild->wake, CLOCK_MONOTONIC, &until);
}

/* Resting, unlike a low priority, never leaves this thread starved with a lock that calls need. */
static void yield_to_calls(struct rebuild *rebuild, int64_t worked_ms)
{
    const struct daemon *daemon = rebuild->daemon;
    if (daemon->admission.channels > 0 && rebuild->past_listed)
        rest(rebuild, worked_ms * SHARE / daemon->worker_count - worked_ms);
}

/* Rebuilds the voiceprint after `place`. One that can't be is logged, counted and passed over. */
static bool step(struct rebuild *rebuild, struct store_stale *place, bool *found, size_t *failures,
                 struct error *err)
{
    const struct daemon *daemon = rebuild->daemon;
    struct store *store = daemon->crew.store;
    struct store_tx *tx = NULL;
    struct store_takes takes = {0};
    const bool ok = store_read_begin(&tx, store, err) &&
                    store_next_stale(tx, models_id(daemon->models), place, found, err);
    if (ok && place->round != STALE_WATCHED)
        rebuild->past_listed = true;
    struct rebuilt it = {daemon, {place->tenant, place->name, place->print}, .revision = 0};
    bool built = ok && *found && store_get_takes(tx, it.id, &takes, err);
    store_read_end(tx);
    it.revision = takes.revision;
    built = built && enrolling_build(&it.voiceprint, daemon, &takes, err);
    store_takes_free(&takes);
    if (built &&
        store_write_about(store, store_subject(it.id.tenant, it.id.name), commit, &it, err)) {
        rebuild->left -= rebuild->left > 0;
    } else if (ok && *found) {
        log_error("cannot rebuild a voiceprint of \"%s\" in tenant \"%s\": %s", place->name,
                  place->tenant, err->message);
        if (++*failures > rebuild->failed)
            rebuild->failed = *failures;
    }
    if (built)
        explicit_bzero(it.voiceprint.data, it.voiceprint.size);
    free(it.voiceprint.data);
    return ok;
}

static bool pass(struct rebuild *rebuild, struct error *err)
{
    struct store_stale place = {0};
    size_t failures = 0;
    log_info("rebuilding %zu voiceprints that other models made", (size_t)rebuild->left);
    for (bool found = true; found && !rebuild->stopping;) {
        const int64_t began_ms = clock_monotonic_ms();
        if (!step(rebuild, &place, &found, &failures, err) ||
            ((!found || began_ms - rebuild->counted_ms >= RECOUNT_MS) && !recount(rebuild, err)))
            return false;
        yield_to_calls(rebuild, clock_monotonic_ms() - began_ms);
    }
    rebuild->failed = failures;
    log_info("%zu voiceprints are left to rebuild", (size_t)rebuild->left);
    return true;
}

/* A failure may pass, as a full disk does, so those that are left are tried ever more seldom. */
static void *run(void *context)
{
    struct rebuild *rebuild = context;
    for (int64_t wait_ms = FIRST_RETRY_MS; rebuild->left > 0 && !rebuild->stopping;) {
        struct error err;
        if (!pass(rebuild, &err))
            log_error("cannot go on rebuilding voiceprints: %s", err.message);
        rest(rebuild, rebuild->left > 0 ? wait_ms : 0);
        wait_ms = 2 * wait_ms < LAST_RETRY_MS ? 2 * wait_ms : LAST_RETRY_MS;
    }
    return NULL;
}

bool rebuild_start(struct rebuild **out, const struct daemon *daemon, struct error *err)
{
    struct rebuild *rebuild = calloc(1, sizeof *rebuild);
    if (!rebuild)
        return FAIL_MEMORY(err);
    rebuild->daemon = daemon;
    sem_init(&rebuild->wake, 0, 0);
    if (!recount(rebuild, err) ||
        (pthread_create(&rebuild->thread, NULL, run, rebuild) &&
         !FAIL(err, ERROR_EXHAUSTED, "cannot start the thread that rebuilds voiceprints"))) {
        free(rebuild);
        return false;
    }
    pthread_setname_np(rebuild->thread, "vivd-rebuild");
    *out = rebuild;
    return true;
}

void rebuild_stop(struct rebuild *rebuild)
{
    if (!rebuild)
        return;
    rebuild->stopping = true;
    sem_post(&rebuild->wake);
    pthread_join(rebuild->thread, NULL);
    sem_destroy(&rebuild->wake);
    free(rebuild);
}

struct rebuild_progress rebuild_progress(const struct rebuild *rebuild)
{
    return (struct rebuild_progress){rebuild->left, rebuild->failed,
                                     rebuild->left > 0 && !rebuild->past_listed};
}
