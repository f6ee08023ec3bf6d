#include "daemon/steps.h"

#include "base/clock.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 100000 }; /* about a kilobyte each */

struct waiting {
    char id[UUID_TEXT_SIZE]; /* first, so that an entry compares as a string */
    TAILQ_ENTRY(waiting) queue;
    int64_t expires_ms;
    struct pending pending;
};

struct steps {
    pthread_mutex_t lock; /* guards the rest */
    unsigned life_ms;
    void *tree;                  /* by id */
    TAILQ_HEAD(, waiting) queue; /* oldest first */
    size_t count;
};

static int compare_ids(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void discard(struct steps *steps, struct waiting *entry)
{
    tdelete(entry, &steps->tree, compare_ids);
    TAILQ_REMOVE(&steps->queue, entry, queue);
    steps->count--;
    explicit_bzero(entry, sizeof *entry);
    free(entry);
}

static void expire(struct steps *steps, int64_t now_ms)
{
    for (struct waiting *entry = TAILQ_FIRST(&steps->queue), *next;
         entry && (entry->expires_ms <= now_ms || steps->count > MAX_STEPS); entry = next) {
        next = TAILQ_NEXT(entry, queue);
        discard(steps, entry);
    }
}

bool steps_new(struct steps **out, unsigned life_ms, struct error *err)
{
    struct steps *steps = calloc(1, sizeof *steps);
    if (!steps)
        return FAIL_MEMORY(err);
    pthread_mutex_init(&steps->lock, NULL);
    steps->life_ms = life_ms;
    TAILQ_INIT(&steps->queue);
    *out = steps;
    return true;
}

void steps_free(struct steps *steps)
{
    if (!steps)
        return;
    expire(steps, INT64_MAX);
    pthread_mutex_destroy(&steps->lock);
    free(steps);
}

void steps_expire(struct steps *steps)
{
    pthread_mutex_lock(&steps->lock);
    expire(steps, clock_monotonic_ms());
    pthread_mutex_unlock(&steps->lock);
}

bool steps_issue(struct steps *steps, struct pending *pending, struct error *err)
{
    if (!daemon_make_uuid(pending->step.id, err))
        return false;
    struct waiting *entry = malloc(sizeof *entry);
    if (!entry)
        return FAIL_MEMORY(err);
    pending->step.expires_in_ms = steps->life_ms;
    entry->pending = *pending;
    memcpy(entry->id, pending->step.id, sizeof entry->id);

    pthread_mutex_lock(&steps->lock);
    const int64_t now_ms = clock_monotonic_ms();
    entry->expires_ms = now_ms + steps->life_ms;
    const bool added = tsearch(entry, &steps->tree, compare_ids);
    if (added) {
        TAILQ_INSERT_TAIL(&steps->queue, entry, queue);
        steps->count++;
        expire(steps, now_ms);
    } else {
        free(entry);
    }
    pthread_mutex_unlock(&steps->lock);
    return added || FAIL_MEMORY(err);
}

bool steps_redeem(struct steps *steps, const char *tenant, const char *id, struct pending *out,
                  struct error *err)
{
    pthread_mutex_lock(&steps->lock);
    expire(steps, clock_monotonic_ms());
    struct waiting **node = tfind(id, &steps->tree, compare_ids);
    const bool found = node && strcmp((*node)->pending.tenant, tenant) == 0;
    if (found) {
        *out = (*node)->pending;
        discard(steps, *node);
    }
    pthread_mutex_unlock(&steps->lock);
    return found || FAIL(err, ERROR_NOT_FOUND, "the step is unknown, used or expired");
}

void steps_forget(struct steps *steps, const struct store_erased *who, size_t count)
{
    pthread_mutex_lock(&steps->lock);
    for (struct waiting *entry = TAILQ_FIRST(&steps->queue), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, queue);
        if (store_is_erased(who, count, entry->pending.tenant, entry->pending.speaker))
            discard(steps, entry);
    }
    pthread_mutex_unlock(&steps->lock);
}
