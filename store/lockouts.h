/* Each speaker's failed tries. The rules are the caller's: this only keeps the numbers, so that two
 * daemons can't both count from the same ones. store.h has the rules for transactions. */
#ifndef STORE_LOCKOUTS_H
#define STORE_LOCKOUTS_H

#include "store/store.h"

/* Times are Unix milliseconds. With no failure and no try held, nothing is stored. */
struct store_lockout {
    int64_t speaker; /* the store's; 0 if there is no such speaker, which is no error */
    unsigned failures;
    int64_t until_ms; /* the end of the latest failure's lock, or its time if it brought none */
    unsigned held;    /* tries in progress */
    int64_t held_until_ms; /* by when those will all have ended, even if their daemon dies */
};

bool store_get_lockout(struct store_tx *tx, struct speaker_id id, struct store_lockout *out,
                       struct error *err);

/* Puts `after` only if the store still holds `before`. If `*done` is false, get it again. */
bool store_swap_lockout(struct store_tx *tx, const struct store_lockout *before,
                        const struct store_lockout *after, bool *done, struct error *err);

/* Forgets the failures, and the tries in progress. */
bool store_unlock(struct store_tx *tx, struct speaker_id id, struct error *err);

#endif
