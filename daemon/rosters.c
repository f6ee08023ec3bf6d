#include "daemon/rosters.h"

#include "engine/model_set.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ROSTERS = 1024, HINTS = 8191 };

/* A taken seat with no sketch is told from an empty one by this scale, which no search reads. */
static const float awaited = -1;

struct roster {
    int64_t id, revision;
    struct sketch *sketches; /* by seat */
    size_t seats, capacity, members, unchecked;
    atomic_ullong used;
};

struct rosters {
    const struct daemon *daemon;
    struct ranker ranker;
    struct error refusal; /* if there is no ranker */
    struct task warming;
    struct store_listener listener;
    size_t budget; /* seats */
    atomic_ullong clock;
    atomic_bool hints[HINTS];
    pthread_rwlock_t lock; /* guards the rest, and is never held during a query */
    size_t count, capacity;
    struct roster all[MAX_ROSTERS];
};

/* Seats as they were read, before the lock is taken. */
struct changes {
    struct change {
        size_t seat;
        struct sketch sketch;
    } * at;
    size_t count, room;
};

static void discard(void *memory, size_t size)
{
    if (memory)
        explicit_bzero(memory, size);
    free(memory);
}

static void note_change(void *context, const struct store_seat *seat)
{
    struct changes *changes = context;
    if (changes->count == changes->room)
        return;
    struct change *change = &changes->at[changes->count++];
    *change = (struct change){seat->number, {.scale = seat->taken ? awaited : 0}};
    if (seat->sketch.size == sizeof change->sketch)
        memcpy(&change->sketch, seat->sketch.data, sizeof change->sketch);
}

static bool read_changes(struct changes *out, const struct rosters *rosters, struct store_tx *tx,
                         const struct store_group *group, int64_t since, struct error *err)
{
    const size_t revisions = (size_t)(group->revision - since); /* each changed one seat */
    out->room = revisions < group->seats ? revisions : group->seats;
    out->at = malloc((out->room + 1) * sizeof *out->at);
    return (out->at || FAIL_MEMORY(err)) &&
           store_list_seats(tx, group->id, since, models_id(rosters->daemon->models), note_change,
                            out, err);
}

/* ---- Under the lock ---- */

static struct roster *find(struct rosters *rosters, int64_t id)
{
    for (size_t i = 0; i < rosters->count; i++)
        if (rosters->all[i].id == id)
            return &rosters->all[i];
    return NULL;
}

static void drop(struct rosters *rosters, struct roster *roster)
{
    rosters->capacity -= roster->capacity;
    discard(roster->sketches, roster->seats * sizeof *roster->sketches);
    *roster = rosters->all[--rosters->count];
}

/* Leaves a free entry. The group in use stays, even if it alone is over the budget. */
static void trim(struct rosters *rosters, int64_t kept)
{
    while (rosters->count == MAX_ROSTERS ||
           (rosters->capacity > rosters->budget && rosters->count > 1)) {
        struct roster *oldest = &rosters->all[rosters->all[0].id == kept];
        for (struct roster *it = rosters->all; it < rosters->all + rosters->count; it++)
            if (it->id != kept && it->used < oldest->used)
                oldest = it;
        drop(rosters, oldest);
    }
}

/* Not realloc(), which would leave a copy that no erasure reaches. */
static bool make_room(struct rosters *rosters, struct roster *roster, size_t seats,
                      struct error *err)
{
    if (seats > roster->capacity) {
        const size_t capacity = seats + seats / 4 + 16,
                     size = roster->seats * sizeof(struct sketch);
        struct sketch *grown = calloc(capacity, sizeof *grown);
        if (!grown)
            return FAIL_MEMORY(err);
        if (size)
            memcpy(grown, roster->sketches, size);
        discard(roster->sketches, size);
        rosters->capacity += capacity - roster->capacity;
        roster->sketches = grown;
        roster->capacity = capacity;
    }
    roster->seats = seats;
    return true;
}

static bool apply(struct rosters *rosters, struct roster *roster, const struct store_group *group,
                  const struct changes *changes, struct error *err)
{
    if (!make_room(rosters, roster, group->seats, err))
        return false;
    for (const struct change *it = changes->at; it < changes->at + changes->count; it++) {
        if (it->seat >= roster->seats)
            return FAIL(err, ERROR_CORRUPT, "group \"%s\" is damaged", group->name);
        struct sketch *sketch = &roster->sketches[it->seat];
        roster->members += (it->sketch.kind != SKETCH_NONE) - (sketch->kind != SKETCH_NONE);
        roster->unchecked += (it->sketch.scale == awaited) - (sketch->scale == awaited);
        *sketch = it->sketch;
    }
    roster->revision = group->revision;
    return true;
}

/* Another thread may have dropped the roster meanwhile, or brought it further. */
static bool install(struct rosters *rosters, const struct store_group *group, int64_t since,
                    const struct changes *changes, struct error *err)
{
    struct roster *roster = find(rosters, group->id);
    if (!roster && since == 0)
        *(roster = &rosters->all[rosters->count++]) =
            (struct roster){.id = group->id, .used = ++rosters->clock};
    if (!roster || roster->revision < since || roster->revision >= group->revision)
        return true;
    const bool ok = apply(rosters, roster, group, changes, err);
    if (!ok)
        drop(rosters, roster);
    trim(rosters, group->id);
    return ok;
}

/* ---- Any thread ---- */

/* Gives a roster at least as new as `group`, and then holds the lock, for the caller to release. */
static bool acquire(struct roster **out, struct rosters *rosters, struct store_tx *tx,
                    const struct store_group *group, struct error *err)
{
    pthread_rwlock_rdlock(&rosters->lock);
    while (!(*out = find(rosters, group->id)) || (*out)->revision < group->revision) {
        const int64_t since = *out ? (*out)->revision : 0;
        struct changes changes = {0};
        pthread_rwlock_unlock(&rosters->lock);
        bool ok = read_changes(&changes, rosters, tx, group, since, err);
        pthread_rwlock_wrlock(&rosters->lock);
        ok = ok && install(rosters, group, since, &changes, err);
        discard(changes.at, changes.count * sizeof *changes.at);
        if (!ok) {
            pthread_rwlock_unlock(&rosters->lock);
            return false;
        }
    }
    return true;
}

bool rosters_load(struct rosters *rosters, struct store_tx *tx, const struct store_group *group,
                  struct error *err)
{
    struct roster *roster;
    if (!acquire(&roster, rosters, tx, group, err))
        return false;
    pthread_rwlock_unlock(&rosters->lock);
    return true;
}

bool rosters_check(const struct rosters *rosters, struct error *err)
{
    if (rosters->refusal.code != ERROR_NONE)
        *err = rosters->refusal;
    return rosters->refusal.code == ERROR_NONE;
}

bool rosters_search(struct sightings *out, struct rosters *rosters, struct store_tx *tx,
                    const struct store_group *group, const struct embedding *voice, size_t limit,
                    struct error *err)
{
    struct roster *roster;
    struct ranking ranking;
    struct placed_embedding placed;
    if (!rosters_check(rosters, err))
        return false;
    cohort_place(&placed, rosters->daemon->models->cohort, voice);
    if (!acquire(&roster, rosters, tx, group, err))
        return false;
    const bool current = roster->revision == group->revision;
    roster->used = ++rosters->clock;
    if (current)
        ranker_rank(&ranking, &rosters->ranker,
                    (struct gallery){roster->sketches, roster->seats, roster->members}, &placed,
                    group->false_match_rate);
    *out = (struct sightings){.unchecked = roster->unchecked, .source = SIGHTED_IN_GROUP};
    pthread_rwlock_unlock(&rosters->lock);
    if (!current)
        return FAIL(err, ERROR_ABORTED, "the group changed meanwhile");
    for (const struct ranked *it = ranking.at; out->count < ranking.count && out->count < limit;
         it++) {
        struct sighting *sighting = &out->at[out->count++];
        sighting->score = it->score;
        sighting->matches = it->matches;
        memcpy(sighting->group, group->name, sizeof sighting->group);
        if (!store_get_seated(tx, group->id, it->index, sighting->speaker, err))
            return false;
    }
    return true;
}

atomic_bool *rosters_hint(struct rosters *rosters, const char *tenant)
{
    size_t hash = 0;
    while (*tenant)
        hash = hash * 131 + (unsigned char)*tenant++;
    return &rosters->hints[hash % HINTS];
}

/* On the store's thread. A roster that can't be brought up to date might hold an erased voice.
 * One that is ahead of the store is from before a failover that lost commits. */
static void follow_changes(void *context, const struct store_erased *who, size_t erased)
{
    (void)who, (void)erased;
    struct rosters *rosters = context;
    int64_t ids[MAX_ROSTERS], revisions[MAX_ROSTERS];
    pthread_rwlock_rdlock(&rosters->lock);
    const size_t count = rosters->count;
    for (size_t i = 0; i < count; i++) {
        ids[i] = rosters->all[i].id;
        revisions[i] = rosters->all[i].revision;
    }
    pthread_rwlock_unlock(&rosters->lock);

    struct store_tx *tx = NULL;
    struct error err;
    const bool reading = count > 0 && store_read_begin(&tx, rosters->daemon->crew.store, &err);
    for (size_t i = 0; i < count; i++) {
        struct store_group group;
        if (reading && store_get_group_from(tx, ids[i], &group, &err) && group.id == ids[i] &&
            group.revision >= revisions[i] && rosters_load(rosters, tx, &group, &err))
            continue;
        pthread_rwlock_wrlock(&rosters->lock);
        struct roster *roster = find(rosters, ids[i]);
        if (roster)
            drop(rosters, roster);
        pthread_rwlock_unlock(&rosters->lock);
    }
    store_read_end(tx);
}

/* Whatever stops this, a search reads what it lacks, and reports what is wrong. */
static void warm(struct task *task)
{
    struct rosters *rosters = OWNER(task, struct rosters, warming);
    struct store_group group = {.id = 0};
    struct error err;
    bool ok = true;
    for (size_t count = 1, seats = 0; ok && count < MAX_ROSTERS; count++) {
        struct store_tx *tx = NULL;
        ok = store_read_begin(&tx, rosters->daemon->crew.store, &err) &&
             store_get_group_from(tx, group.id + 1, &group, &err) &&
             (seats += group.seats) <= rosters->budget && rosters_load(rosters, tx, &group, &err);
        store_read_end(tx);
    }
}

bool rosters_new(struct rosters **out, const struct daemon *daemon, struct error *err)
{
    struct rosters *rosters = *out = calloc(1, sizeof *rosters);
    if (!rosters)
        return FAIL_MEMORY(err);
    rosters->daemon = daemon;
    rosters->budget = ((size_t)daemon->config->group_cache_mb << 20) / sizeof(struct sketch);
    /* A steady run of searches must not keep an erasure waiting. */
    rosters->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    ranker_load(&rosters->ranker, daemon->models, &rosters->refusal);
    rosters->listener = (struct store_listener){follow_changes, .context = rosters};
    store_listen(daemon->crew.store, &rosters->listener);

    struct task_list tasks = STAILQ_HEAD_INITIALIZER(tasks);
    rosters->warming.run = warm;
    STAILQ_INSERT_TAIL(&tasks, &rosters->warming, next);
    pool_submit(daemon->crew.pools[LANE_BULK], &tasks);
    return true;
}

void rosters_free(struct rosters *rosters)
{
    if (!rosters)
        return;
    while (rosters->count > 0)
        drop(rosters, rosters->all);
    pthread_rwlock_destroy(&rosters->lock);
    free(rosters);
}
