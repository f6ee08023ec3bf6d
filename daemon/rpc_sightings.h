/* Sightings as the contract's messages, under the rules of daemon/rpc_values.h. */
#ifndef DAEMON_RPC_SIGHTINGS_H
#define DAEMON_RPC_SIGHTINGS_H

#include "daemon/mode.h"
#include "proto/viv/v1/viv.pb-c.h"

struct rpc_sightings {
    Viv__V1__Identification identification;
    Viv__V1__WatchReport watch;
    Viv__V1__Candidate candidates[MAX_SIGHTINGS], *pointers[MAX_SIGHTINGS];
};

/* Adds the identification or the watch lists' report to an outcome, if there is one to give. */
void rpc_write_sightings(Viv__V1__Outcome *outcome, struct rpc_sightings *room,
                         const struct result *result, const struct store_grant *grant);

#endif
