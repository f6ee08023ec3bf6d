/* The word backgrounds in use, one for each tenant and language. They exist only in memory: each is
 * built from its speakers' sealed counts, and checked against the store whenever a call takes it.
 * Any thread may call. */
#ifndef DAEMON_BACKGROUNDS_H
#define DAEMON_BACKGROUNDS_H

#include "engine/idiolect.h"
#include "store/idiolects.h"

struct backgrounds;

/* Free it after the store has closed. */
bool backgrounds_new(struct backgrounds **out, struct store *store, struct error *err);
void backgrounds_free(struct backgrounds *backgrounds);

/* Wipes those that have not been used of late. Call it every now and then. */
void backgrounds_expire(struct backgrounds *backgrounds);

/* The caller releases the result. It may take milliseconds, so no loop may call. */
bool backgrounds_get(struct background **out, struct backgrounds *backgrounds, struct store_tx *tx,
                     const char *tenant, const char *language, struct error *err);

/* One speaker's words, which may be none. Release `out->bigrams`, also after a failure. */
bool backgrounds_read_speaker(struct idiolect *out, struct store_idiolect *about,
                              struct store_tx *tx, const char *tenant, const char *speaker,
                              struct error *err);

#endif
