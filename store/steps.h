/* The steps that callers have been asked and have not yet replied to. Each can be taken once, by
 * any daemon, so none can be tried twice or in parallel. The queries are for jobs. */
#ifndef STORE_STEPS_H
#define STORE_STEPS_H

#include "store/store.h"

/* Seals `state` with the speaker's key, and forgets their steps that have expired. */
bool store_put_step(struct store_tx *tx, struct speaker_id speaker, const char *id,
                    unsigned life_ms, struct bytes state, struct error *err);

/* Uses the step up, and fills `state`. One that is used, expired, of another size or another
 * tenant's is ERROR_NOT_FOUND, like one that never was. */
bool store_take_step(struct store_tx *tx, const char *tenant, const char *id, struct bytes state,
                     struct error *err);

/* Forgets a batch of any speaker's expired steps. Repeat while `*more`. */
bool store_expire_steps(struct store_tx *tx, bool *more, struct error *err);

#endif
