/* What every part of the daemon shares. It is fixed once opened, apart from the atomics. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "call/policy.h"
#include "daemon/admission.h"
#include "daemon/config.h"
#include "daemon/loop.h"
#include "engine/fusion.h"
#include "engine/lexicon.h"

#include <stdatomic.h>

struct daemon {
    /* A reload points these elsewhere. What they pointed to stays, unchanged, until the end. */
    const struct config *_Atomic config;
    const struct policy *_Atomic policy;
    struct edition *editions;

    struct models *models;
    struct lexicon *lexicon;
    struct fusion fusion;
    struct backgrounds *backgrounds;
    struct bearers *bearers;
    struct tickets *tickets;
    struct rebuild *rebuild;
    struct rosters *rosters;
    struct upkeep *upkeep;
    struct crew crew;
    struct loop **loops;
    struct tally *tallies; /* one for each loop */
    struct monitor *monitor;
    double cores;
    unsigned loop_count, worker_count;
    int64_t started_ms;

    struct admission admission;
    atomic_bool draining, reload_failed;
    atomic_uint appeals; /* calls in that lane */
    atomic_uint connections, rtp_turn;
    atomic_size_t request_bytes; /* of whole recordings that are being worked on */
};

/* Loads the models, opens the store and starts the threads. */
bool daemon_open(struct daemon **out, const struct config *config, struct error *err);

/* Whether the files that a configuration names would load. It leaves the state folder alone. */
bool daemon_check(const struct config *config, struct error *err);

/* Gives later calls a copy of this configuration, unless its policy won't load. */
bool daemon_configure(struct daemon *daemon, const struct config *config, struct error *err);

/* Lets calls in progress finish, for up to `drain_ms`, then ends the loops. Takes NULL. */
void daemon_drain(struct daemon *daemon);

/* Only after daemon_drain(). */
void daemon_close(struct daemon *daemon);

/* The rest is for any thread. */

/* Refuses a ticket that would find no channel, so that its caller is not asked to speak. */
bool daemon_has_room(struct daemon *daemon, struct error *err);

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
