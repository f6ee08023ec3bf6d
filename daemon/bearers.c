#include "daemon/bearers.h"

#include "base/clock.h"
#include "daemon/tickets.h"
#include "store/tokens.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { SECOND_NS = 1000000000, MS_NS = 1000000, DOUBT_MS = 5000 };

const struct error error_revoked = {ERROR_UNAUTHENTICATED, "the token was revoked"};

struct bearer {
    uint8_t hash[STORE_HASH_SIZE]; /* first, so that an entry compares as a hash */
    struct store_grant grant;
    int64_t paid_ns;  /* when its requests so far would have ended, had they come at its rate */
    int64_t revision; /* of the store's revocations when it was last found; the reviewer's */
    struct bearer *next;
};

struct bearers {
    pthread_mutex_t lock; /* guards the next two, and each `paid_ns` */
    void *tree;           /* by hash */
    struct bearer *first; /* newest first; only the reviewer removes any */
    _Atomic int64_t doubted_until_ms;
};

static int compare_hashes(const void *a, const void *b)
{
    return memcmp(a, b, STORE_HASH_SIZE);
}

bool bearers_new(struct bearers **out, struct error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return FAIL_MEMORY(err);
    pthread_mutex_init(&(*out)->lock, NULL);
    return true;
}

void bearers_free(struct bearers *bearers)
{
    if (!bearers)
        return;
    tdestroy(bearers->tree, free);
    pthread_mutex_destroy(&bearers->lock);
    free(bearers);
}

/* ---- With the lock held ---- */

/* A token may be one second ahead of its rate. */
static bool charge(struct bearer *bearer, unsigned rate, struct error *err)
{
    const int64_t now = clock_monotonic_ns();
    const int64_t paid = (bearer->paid_ns > now ? bearer->paid_ns : now) + SECOND_NS / rate;
    if (paid <= now + SECOND_NS) {
        bearer->paid_ns = paid;
        return true;
    }
    error_set(err, ERROR_EXHAUSTED, "the token is over its %u requests a second", rate);
    error_add_retry(err, (unsigned)((paid - now - SECOND_NS) / MS_NS) + 1);
    return false;
}

static struct bearer *find(const struct bearers *bearers, const uint8_t *hash)
{
    struct bearer **node = tfind(hash, &bearers->tree, compare_hashes);
    return node ? *node : NULL;
}

static struct bearer *add(struct bearers *bearers, const struct bearer *found)
{
    struct bearer *bearer = malloc(sizeof *bearer);
    if (bearer)
        *bearer = *found;
    if (!bearer || !tsearch(bearer, &bearers->tree, compare_hashes)) {
        free(bearer);
        return NULL;
    }
    bearer->next = bearers->first;
    return bearers->first = bearer;
}

/* ---- Requests ---- */

bool bearers_authenticate(const struct daemon *daemon, const char *token, struct store_grant *out,
                          struct error *err)
{
    struct bearers *bearers = daemon->bearers;
    struct bearer found = {.revision = -1};
    struct store_tx *tx = NULL;
    bool ok = store_hash_token(found.hash, token, err) &&
              store_read_begin(&tx, daemon->crew.store, err) &&
              store_get_grant(tx, token, &found.grant, err);
    store_read_end(tx);
    if (!ok)
        return false;
    *out = found.grant;
    pthread_mutex_lock(&bearers->lock);
    struct bearer *bearer = find(bearers, found.hash);
    ok = (bearer || (bearer = add(bearers, &found)) || FAIL_MEMORY(err)) &&
         charge(bearer, daemon->config->token_rate, err);
    pthread_mutex_unlock(&bearers->lock);
    return ok;
}

bool bearers_recall(const struct daemon *daemon, const char *token, struct store_grant *out,
                    bool *known, struct error *err)
{
    struct bearers *bearers = daemon->bearers;
    uint8_t hash[STORE_HASH_SIZE];
    *known = false;
    if (clock_monotonic_ms() < atomic_load(&bearers->doubted_until_ms))
        return true;
    if (!store_hash_token(hash, token, err))
        return false;
    pthread_mutex_lock(&bearers->lock);
    struct bearer *bearer = find(bearers, hash);
    const bool ok = !bearer || charge(bearer, daemon->config->token_rate, err);
    if ((*known = bearer))
        *out = bearer->grant;
    pthread_mutex_unlock(&bearers->lock);
    return ok;
}

/* ---- Revocation ---- */

void bearers_doubt(const struct daemon *daemon)
{
    atomic_store(&daemon->bearers->doubted_until_ms, clock_monotonic_ms() + DOUBT_MS);
}

/* If a loop can't be told, the token's calls there go on, and fail when they come to commit. */
static void expel(const struct daemon *daemon, struct bearer *bearer)
{
    struct bearers *bearers = daemon->bearers;
    pthread_mutex_lock(&bearers->lock);
    struct bearer **place = &bearers->first;
    while (*place != bearer)
        place = &(*place)->next;
    *place = bearer->next;
    tdelete(bearer, &bearers->tree, compare_hashes);
    pthread_mutex_unlock(&bearers->lock);

    tickets_revoke(daemon->tickets, bearer->grant.actor);
    for (unsigned i = 0; i < daemon->loop_count; i++)
        loop_revoke(daemon->loops[i], bearer->grant.actor);
    free(bearer);
}

void bearers_review(const struct daemon *daemon)
{
    struct bearers *bearers = daemon->bearers;
    pthread_mutex_lock(&bearers->lock);
    struct bearer *next = bearers->first; /* before the read begins, so that it sees them all */
    pthread_mutex_unlock(&bearers->lock);

    struct store_tx *tx = NULL;
    struct error err;
    int64_t revision = 0;
    bool ok = !next || (store_read_begin(&tx, daemon->crew.store, &err) &&
                        store_get_revocations(tx, &revision, &err));
    for (struct bearer *bearer; ok && (bearer = next);) {
        next = bearer->next;
        if (bearer->revision == revision || store_check_grant(tx, &bearer->grant, &err))
            bearer->revision = revision;
        else if ((ok = err.code == ERROR_UNAUTHENTICATED))
            expel(daemon, bearer);
    }
    store_read_end(tx);
    if (!ok && !store_is_away(daemon->crew.store))
        log_warning("cannot look for revoked tokens: %s", err.message);
}
