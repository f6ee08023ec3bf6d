/* The steps that callers have been asked and have not yet replied to. Each holds all that its
 * verification has learnt, and can be redeemed once, so no step can be tried twice or in parallel.
 * They live in memory alone. Any thread may call. */
#ifndef DAEMON_STEPS_H
#define DAEMON_STEPS_H

#include "daemon/mode.h"

struct steps;

/* All of it is a plain value. */
struct pending {
    char tenant[STORE_NAME_SIZE], speaker[STORE_NAME_SIZE];
    double false_accept_rate;
    struct chain_state chain;
    struct step step;
};

bool steps_new(struct steps **out, unsigned life_ms, struct error *err);
void steps_free(struct steps *steps);

/* Call about once a second. */
void steps_expire(struct steps *steps);

/* Gives the step its id and its life. When too many are waiting, the oldest expires early. */
bool steps_issue(struct steps *steps, struct pending *pending, struct error *err);

/* Another tenant's step is as unknown as one that never was. */
bool steps_redeem(struct steps *steps, const char *tenant, const char *id, struct pending *out,
                  struct error *err);

/* Drops the steps of speakers who were erased, with their prompts. */
void steps_forget(struct steps *steps, const struct store_erased *who, size_t count);

#endif
