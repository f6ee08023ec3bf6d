/* Between the contract's messages and the daemon's values. Any thread may call. A message that is
 * written here borrows from what it was made of. */
#ifndef DAEMON_RPC_VALUES_H
#define DAEMON_RPC_VALUES_H

#include "daemon/mode.h"
#include "daemon/rpc.h"
#include "daemon/rpc_sightings.h"
#include "proto/viv/v1/viv.pb-c.h"

bool rpc_read_format(struct audio_format *out, const Viv__V1__AudioFormat *format,
                     struct error *err);

bool rpc_read_ask(enum ask *out, Viv__V1__Mode mode, struct error *err);
bool rpc_read_print(enum store_print *out, Viv__V1__Mode mode, struct error *err);

/* All but the request's audio and its format. A method that calls it needs a `step`. */
bool rpc_read_claim(struct order *out, const struct rpc *rpc, const Viv__V1__VerifyRequest *request,
                    struct error *err);
bool rpc_read_profile(struct order *out, const struct rpc *rpc, const Viv__V1__Profile *profile,
                      struct error *err);

void rpc_write_speaker(Viv__V1__Speaker *out, const struct store_speaker *speaker);
void rpc_write_step(Viv__V1__Step *out, const struct step *step);

/* Replies with a speaker and the prompts of their questions. No loop may call this one. */
bool rpc_reply_speaker(struct rpc *rpc, struct store_tx *tx, struct speaker_id id,
                       struct error *err);

/* Audits an administrative act of the caller's, from a method's `commit`, so that the act and its
 * row are stored together. `speaker` and `detail` may be NULL. */
bool rpc_audit(const struct rpc *rpc, struct store_tx *tx, const char *action, const char *speaker,
               const char *detail, struct error *err);

/* Sends a session's news as an event. `rpc` is a struct rpc. */
void rpc_send_news(void *rpc, const struct result *news);

/* A result in each of its forms. They point at one another, so don't move them. */
struct rpc_result {
    Viv__V1__Event event;
    Viv__V1__Outcome outcome;
    Viv__V1__Enrolment enrolment;
    Viv__V1__Speaker speaker;
    Viv__V1__Step next;
    Viv__V1__AutomaticTake automatic_take;
    struct rpc_sightings sightings;
    const ProtobufCMessage *reply; /* the outcome or the enrolment */
};

void rpc_write_result(struct rpc_result *out, const struct rpc *rpc, const struct result *result);

#endif
