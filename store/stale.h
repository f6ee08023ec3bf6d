/* The voiceprints, of every tenant and kind, that other models made. Both queries work in any
 * transaction. */
#ifndef STORE_STALE_H
#define STORE_STALE_H

#include "store/store.h"

/* A place in a walk over them: those on watch lists, then those in other groups, then the rest. All
 * zeros is before the first. */
struct store_stale {
    char tenant[STORE_NAME_SIZE], name[STORE_NAME_SIZE];
    enum store_print print;
    enum { STALE_WATCHED, STALE_GROUPED, STALE_OTHER } round;
    int64_t row; /* the store's */
};

bool store_count_stale(struct store_tx *tx, const char *model_id, size_t *count, struct error *err);

/* Moves on to the next one, or clears `*found`. */
bool store_next_stale(struct store_tx *tx, const char *model_id, struct store_stale *place,
                      bool *found, struct error *err);

#endif
