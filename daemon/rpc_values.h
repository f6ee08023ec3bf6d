/* Between the contract's messages and the daemon's values. Any thread may call. A message that is
 * written here borrows from what it was made of. */
#ifndef DAEMON_RPC_VALUES_H
#define DAEMON_RPC_VALUES_H

#include "daemon/mode.h"
#include "daemon/rpc.h"
#include "proto/viv/v1/viv.pb-c.h"

bool rpc_read_format(struct audio_format *out, const Viv__V1__AudioFormat *format,
                     struct error *err);

bool rpc_read_claim(struct order *out, const struct rpc *rpc, const char *speaker, const char *rate,
                    struct error *err);
bool rpc_read_profile(struct order *out, const struct rpc *rpc, const Viv__V1__Profile *profile,
                      struct error *err);

void rpc_write_speaker(Viv__V1__Speaker *out, const struct store_speaker *speaker);

/* A result in each of its forms. They point at one another, so don't move them. */
struct rpc_result {
    Viv__V1__Event event;
    Viv__V1__Outcome outcome;
    Viv__V1__Enrolment enrolment;
    Viv__V1__Speaker speaker;
    const ProtobufCMessage *reply; /* the outcome or the enrolment */
};

void rpc_write_result(struct rpc_result *out, const struct rpc *rpc, const struct result *result);

#endif
