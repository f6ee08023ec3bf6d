/* RPCs: finding the method, checking the token, and running its steps on the right threads.
 * Methods come in tables, one to a file. */
#ifndef DAEMON_RPC_H
#define DAEMON_RPC_H

#include "channels/grpc.h"
#include "channels/grpc_wire.h"
#include "daemon/link.h"

enum { RPC_MAX_AUDIO_MESSAGE = 4 << 20, RPC_MAX_MESSAGE = 16 << 10 };

struct rpc {
    struct daemon *daemon;
    struct loop *loop;
    struct store_grant grant;
    struct pending *pending; /* the step that the request replies to, once it is used up */
    const void *request;     /* of the method's type: the one, or the latest of a stream */
    void *state;             /* the method's: `state_size` bytes, zero at first */
};

/* A step that fails ends the call with its error. */
typedef bool rpc_step(struct rpc *rpc, struct error *err);
typedef bool rpc_query(struct rpc *rpc, struct store_tx *tx, struct error *err);

/* Every function is optional, and runs on the loop unless it says otherwise. */
struct method {
    const char *name;
    const ProtobufCMessageDescriptor *request;
    unsigned roles;      /* zero if it needs no token */
    bool has_audio;      /* so its messages may be large */
    bool only_a_session; /* which checks the token as it commits, so it may come from memory */
    size_t state_size;
    enum lane lane;

    /* A method with one request goes through these in turn. */
    const char *(*step)(const void *request); /* the id of the one that it replies to, or "" */
    rpc_query *read;                          /* on a worker */
    rpc_step *work;                           /* on a worker */
    rpc_query *commit;                        /* on the store's thread */
    rpc_step *proceed; /* keeps the call open; without it, the call ends with rpc_reply()'s reply */

    /* A method with a stream of requests gets each one here, but the first in `proceed` if it has
     * one. */
    rpc_step *message;

    /* The client has sent all. */
    void (*end)(struct rpc *rpc);
    /* The daemon is stopping. For calls that would never end by themselves. */
    void (*drain)(struct rpc *rpc);
    /* The call is over, however it went. */
    void (*release)(struct rpc *rpc);
};

struct service {
    const char *name;
    const struct method *methods; /* ends with a NULL name */
};

/* Ends with a NULL name. A service with several tables has them side by side. */
extern const struct service rpc_services[];

extern const struct method verifier_methods[], enrolment_methods[], speaker_methods[],
    question_methods[], switch_methods[], group_methods[], operation_methods[], access_methods[],
    status_methods[], record_methods[], health_methods[], reflection_methods[];

extern const struct protocol grpc_protocol;

/* From `read`, `work` or `commit`: the reply to send if all succeed. The default is empty. */
bool rpc_reply(struct rpc *rpc, const ProtobufCMessage *reply, struct error *err);

/* From `read` or `work`: `commit` changes only this speaker, so other speakers' need not wait. */
void rpc_concern(struct rpc *rpc, const char *speaker);

/* The rest is for the loop. */
void rpc_send(struct rpc *rpc, const ProtobufCMessage *message);
void rpc_pause(struct rpc *rpc, bool paused);

/* Ends the call, with OK if `status` is NULL, and frees it. A step that does this returns true. */
void rpc_finish(struct rpc *rpc, const struct error *status);

/* A `drain` that ends the call as unavailable. */
void rpc_give_up(struct rpc *rpc);

#endif
