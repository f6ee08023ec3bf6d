#include "daemon/upkeep.h"

#include "base/clock.h"
#include "base/pause.h"
#include "daemon/tickets.h"
#include "store/audit.h"
#include "store/privacy.h"
#include "store/steps.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    HOUR_MS = 3600 * 1000,
    REST = 3, /* times as long as a batch took, which leaves the store mostly to calls */
};

struct upkeep {
    const struct daemon *daemon;
    struct store_listener listener;
    struct pause pause;
    pthread_t thread;
};

struct batch {
    const struct config *config;
    bool more;
};

static int64_t days_ago(unsigned days)
{
    return clock_unix_ms() - 24LL * HOUR_MS * days;
}

static bool expire_drafts(struct store_tx *tx, void *context, struct error *err)
{
    struct batch *batch = context;
    return store_expire_drafts(tx, days_ago(batch->config->enrolment_days),
                               days_ago(batch->config->automatic_enrolment_days), &batch->more,
                               err);
}

static bool expire_speakers(struct store_tx *tx, void *context, struct error *err)
{
    struct batch *batch = context;
    const unsigned days = batch->config->idle_days;
    return !days || store_expire_speakers(tx, days_ago(days), &batch->more, err);
}

static bool expire_audit(struct store_tx *tx, void *context, struct error *err)
{
    struct batch *batch = context;
    const unsigned days = batch->config->audit_days;
    return !days || store_expire_audit(tx, days_ago(days), &batch->more, err);
}

static bool expire_steps(struct store_tx *tx, void *context, struct error *err)
{
    return store_expire_steps(tx, &((struct batch *)context)->more, err);
}

static void expire(struct upkeep *upkeep, int64_t subject, store_change *run_batch,
                   const char *what)
{
    for (bool more = true; more;) {
        struct batch batch = {.config = upkeep->daemon->config};
        struct error err;
        const int64_t began_ms = clock_monotonic_ms();
        if (!store_write_about(upkeep->daemon->crew.store, subject, run_batch, &batch, &err)) {
            log_error("cannot forget %s: %s", what, err.message);
            return;
        }
        more = batch.more && pause_for(&upkeep->pause, REST * (clock_monotonic_ms() - began_ms));
    }
}

static void *run(void *context)
{
    struct upkeep *upkeep = context;
    do {
        expire(upkeep, 0, expire_drafts, "old unfinished enrolments");
        expire(upkeep, 0, expire_speakers, "idle speakers");
        /* No call reads these, so none need wait. */
        expire(upkeep, store_subject("", "steps"), expire_steps, "expired steps");
        expire(upkeep, store_subject("", "audit"), expire_audit, "old audit rows");
    } while (pause_for(&upkeep->pause, HOUR_MS));
    return NULL;
}

static void on_erased(void *context, const struct store_erased *who, size_t count)
{
    const struct upkeep *upkeep = context;
    if (count > 0)
        tickets_forget(upkeep->daemon->tickets, who, count);
}

bool upkeep_start(struct upkeep **out, const struct daemon *daemon, struct error *err)
{
    struct upkeep *upkeep = calloc(1, sizeof *upkeep);
    if (!upkeep)
        return FAIL_MEMORY(err);
    upkeep->daemon = daemon;
    pause_init(&upkeep->pause);
    if (pthread_create(&upkeep->thread, NULL, run, upkeep) != 0) {
        free(upkeep);
        return FAIL(err, ERROR_EXHAUSTED, "cannot start the thread that expires old records");
    }
    pthread_setname_np(upkeep->thread, "vivd-upkeep");
    upkeep->listener = (struct store_listener){.erased = on_erased, .context = upkeep};
    store_listen(daemon->crew.store, &upkeep->listener);
    *out = upkeep;
    return true;
}

void upkeep_stop(struct upkeep *upkeep)
{
    if (!upkeep)
        return;
    pause_end(&upkeep->pause);
    pthread_join(upkeep->thread, NULL);
}

void upkeep_free(struct upkeep *upkeep)
{
    free(upkeep);
}
