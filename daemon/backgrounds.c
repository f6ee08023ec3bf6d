#include "daemon/backgrounds.h"

#include "base/clock.h"
#include "base/log.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* So long may a background outlive an erasure that another daemon made. It is never used then. */
enum { IDLE_MS = 60000 };

/* Who a background is made of. */
struct roll {
    struct store_talker talkers[BACKGROUND_MAX_SPEAKERS];
    size_t count;
};

struct entry {
    LIST_ENTRY(entry) link;
    char tenant[STORE_NAME_SIZE], language[STORE_LANGUAGE_SIZE];
    uint64_t revision; /* of its roll */
    int64_t used_ms;
    struct background *background;
};

struct backgrounds {
    pthread_mutex_t lock; /* guards the list, and is never held while one is built */
    LIST_HEAD(, entry) entries;
    struct store_listener listener;
};

static void drop(struct entry *entry)
{
    LIST_REMOVE(entry, link);
    background_release(entry->background);
    free(entry);
}

/* Drops those last used before a time, and those of the tenants of erased speakers. */
static void sweep(struct backgrounds *backgrounds, int64_t before_ms,
                  const struct store_erased *who, size_t count)
{
    pthread_mutex_lock(&backgrounds->lock);
    for (struct entry *entry = LIST_FIRST(&backgrounds->entries), *next; entry; entry = next) {
        next = LIST_NEXT(entry, link);
        bool stale = entry->used_ms < before_ms;
        for (size_t i = 0; !stale && i < count; i++)
            stale = strcmp(who[i].tenant, entry->tenant) == 0;
        if (stale)
            drop(entry);
    }
    pthread_mutex_unlock(&backgrounds->lock);
}

/* An erasure that names nobody may have been a whole tenant's. */
static void on_erased(void *backgrounds, const struct store_erased *who, size_t count)
{
    sweep(backgrounds, count ? INT64_MIN : INT64_MAX, who, count);
}

void backgrounds_expire(struct backgrounds *backgrounds)
{
    sweep(backgrounds, clock_monotonic_ms() - IDLE_MS, NULL, 0);
}

bool backgrounds_new(struct backgrounds **out, struct store *store, struct error *err)
{
    struct backgrounds *backgrounds = calloc(1, sizeof *backgrounds);
    if (!backgrounds)
        return FAIL_MEMORY(err);
    pthread_mutex_init(&backgrounds->lock, NULL);
    backgrounds->listener = (struct store_listener){.erased = on_erased, .context = backgrounds};
    store_listen(store, &backgrounds->listener);
    *out = backgrounds;
    return true;
}

void backgrounds_free(struct backgrounds *backgrounds)
{
    if (!backgrounds)
        return;
    sweep(backgrounds, INT64_MAX, NULL, 0);
    pthread_mutex_destroy(&backgrounds->lock);
    free(backgrounds);
}

bool backgrounds_read_speaker(struct idiolect *out, struct store_idiolect *about,
                              struct store_tx *tx, const char *tenant, const char *speaker,
                              struct error *err)
{
    struct bytes counts = {0};
    *out = (struct idiolect){0};
    const bool ok = store_get_idiolect(tx, (struct speaker_id){tenant, speaker, PRINT_FREE}, about,
                                       &counts, err) &&
                    bigrams_unpack(&out->bigrams, counts, err);
    out->id = about->revision;
    store_counts_free(&counts);
    return ok;
}

/* One damaged speaker must not stop the calls of all the others. */
static bool build(struct background **out, struct store_tx *tx, const char *tenant,
                  const struct roll *roll, struct error *err)
{
    struct idiolect speakers[BACKGROUND_MAX_SPEAKERS] = {0};
    struct store_idiolect about;
    size_t count = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < roll->count; i++) {
        if (backgrounds_read_speaker(&speakers[count], &about, tx, tenant, roll->talkers[i].name,
                                     err)) {
            count++;
            continue;
        }
        bigrams_free(&speakers[count].bigrams);
        ok = err->code == ERROR_CORRUPT;
        if (ok)
            log_error("a speaker is left out of the words' background: %s", err->message);
    }
    ok = ok && background_new(out, speakers, count, err);
    for (size_t i = 0; i < count; i++)
        bigrams_free(&speakers[i].bigrams);
    return ok;
}

/* With the lock held. */
static struct entry *find(struct backgrounds *backgrounds, const struct entry *wanted)
{
    struct entry *entry = LIST_FIRST(&backgrounds->entries);
    while (entry && (strcmp(entry->tenant, wanted->tenant) != 0 ||
                     strcmp(entry->language, wanted->language) != 0))
        entry = LIST_NEXT(entry, link);
    return entry;
}

static struct background *take(struct backgrounds *backgrounds, const struct entry *wanted)
{
    struct background *background = NULL;
    pthread_mutex_lock(&backgrounds->lock);
    struct entry *entry = find(backgrounds, wanted);
    if (entry && entry->revision == wanted->revision) {
        entry->used_ms = wanted->used_ms;
        background = background_hold(entry->background);
    }
    pthread_mutex_unlock(&backgrounds->lock);
    return background;
}

/* It runs within the read, which an erasure waits for, so nothing is kept after on_erased(). */
static void keep(struct backgrounds *backgrounds, const struct entry *wanted,
                 struct background *background)
{
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        return; /* the next call builds its own */
    *entry = *wanted;
    entry->background = background_hold(background);
    pthread_mutex_lock(&backgrounds->lock);
    struct entry *old = find(backgrounds, wanted);
    if (old)
        drop(old);
    LIST_INSERT_HEAD(&backgrounds->entries, entry, link);
    pthread_mutex_unlock(&backgrounds->lock);
}

bool backgrounds_get(struct background **out, struct backgrounds *backgrounds, struct store_tx *tx,
                     const char *tenant, const char *language, struct error *err)
{
    struct roll roll;
    if (!store_list_talkers(tx, tenant, language, roll.talkers, COUNT(roll.talkers), &roll.count,
                            err))
        return false;
    struct entry wanted = {.used_ms = clock_monotonic_ms()};
    snprintf(wanted.tenant, sizeof wanted.tenant, "%s", tenant);
    snprintf(wanted.language, sizeof wanted.language, "%s", language);
    for (size_t i = 0; i < roll.count; i++)
        wanted.revision += (uint64_t)roll.talkers[i].revision; /* each is random */
    if ((*out = take(backgrounds, &wanted)))
        return true;
    if (!build(out, tx, tenant, &roll, err))
        return false;
    keep(backgrounds, &wanted, *out);
    return true;
}
