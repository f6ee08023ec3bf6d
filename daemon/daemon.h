/* What every part of the daemon shares. It is fixed once opened, apart from the atomics. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "call/policy.h"
#include "daemon/config.h"
#include "daemon/loop.h"
#include "engine/lexicon.h"

#include <stdatomic.h>

struct daemon {
    const struct config *config;
    struct models *models;
    struct lexicon *lexicon;
    struct policy policy;
    struct tickets *tickets;
    struct steps *steps;
    struct rebuild *rebuild;
    struct upkeep *upkeep;
    struct crew crew;
    struct loop **loops;
    unsigned loop_count, worker_count;
    int64_t started_ms;

    atomic_uint channels, connections, rtp_turn;
    atomic_size_t request_bytes; /* of whole recordings that are being worked on */
    atomic_ullong calls_served, calls_refused;
};

/* Loads the models, opens the store and starts the threads. The configuration must outlive it. */
bool daemon_open(struct daemon **out, const struct config *config, struct error *err);

/* Lets calls in progress finish, for up to `drain_ms`, then ends the loops. Takes NULL. */
void daemon_drain(struct daemon *daemon);

/* Only after daemon_drain(). */
void daemon_close(struct daemon *daemon);

/* The rest is for any thread. */

/* Takes one of the channels, or refuses the call. */
bool daemon_admit(struct daemon *daemon, struct error *err);
void daemon_release(struct daemon *daemon);

/* Finds what a token may do. It reads the store, so no loop may call it. */
bool daemon_authenticate(const struct daemon *daemon, const char *token, struct store_grant *out,
                         struct error *err);

/* Sets of roles. An admin belongs to every one. */
enum {
    MAY_ADMINISTER = 1 << ROLE_ADMIN,
    MAY_ENROL = 1 << ROLE_ENROL | MAY_ADMINISTER,
    MAY_VERIFY = 1 << ROLE_VERIFY | MAY_ENROL,
    MAY_WATCH = 1 << ROLE_MONITOR | MAY_VERIFY,
    /* What concerns the whole box is for the operator, whose tenant is STORE_DEFAULT_TENANT. */
    OPERATOR_ONLY = MAY_ADMINISTER << 1,
    MAY_OPERATE = OPERATOR_ONLY | MAY_ADMINISTER,
    MAY_OBSERVE = MAY_OPERATE | 1 << ROLE_MONITOR,
};

bool daemon_may(const struct store_grant *grant, unsigned roles);

/* The same, with an error that names the least role that would do. */
bool daemon_authorise(const struct store_grant *grant, unsigned roles, struct error *err);

/* A random UUID, in lower case. */
enum { UUID_TEXT_SIZE = 37 };
bool daemon_make_uuid(char text[UUID_TEXT_SIZE], struct error *err);

#endif
