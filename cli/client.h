/* A gRPC client of the daemon: one connection with any number of calls on it. Waiting for one call
 * moves them all along. One thread uses a client and its calls. */
#ifndef CLI_CLIENT_H
#define CLI_CLIENT_H

#include "base/bytes.h"
#include "cli/cli.h"

#include <protobuf-c/protobuf-c.h>

struct client;
struct request;

/* Connects to the daemon that the command line names. Free its requests before the client. */
bool client_open(struct client **out, const struct cli *cli, struct error *err);
void client_free(struct client *client);

/* Later requests carry this token, which is copied. */
void client_use_token(struct client *client, const char *token);

/* A whole unary call to a `method` such as "Verifier/Verify". `*reply` is a message of `type`, and
 * belongs to the client until the next such call. */
bool client_call(const void **reply, struct client *client, const char *method,
                 const ProtobufCMessage *message, const ProtobufCMessageDescriptor *type,
                 struct error *err);

enum request_kind {
    REQUEST_UNARY,
    REQUEST_PATIENT, /* unary, and sent again for a while if the daemon has no free channel */
    REQUEST_HELD,    /* a stream that stays open after its one message, until request_end() */
};

/* The message is copied; `method` must last. Free `*out` also after a failure. */
bool request_start(struct request **out, struct client *client, const char *method,
                   const ProtobufCMessage *message, enum request_kind kind, struct error *err);

/* Waits for the first reply, which belongs to the request. The daemon's status is the error. */
bool request_reply(const void **reply, struct request *request,
                   const ProtobufCMessageDescriptor *type, struct error *err);

/* Closes the sending side and waits for the status. */
bool request_end(struct request *request, struct error *err);

/* ---- For a caller that keeps many calls going, and waits for none ---- */

/* Moves what bytes it can either way, after waiting up to `timeout_ms` for any. */
bool client_move(struct client *client, int timeout_ms, struct error *err);

/* The connected socket, to ask for its addresses. */
int client_socket(const struct client *client);

/* Has `news` called when a reply or the status arrives. It must not use the client. */
void request_watch(struct request *request, void (*news)(void *context), void *context);

/* Adds messages from grpc_frame() to a held stream. False means out of memory. */
bool request_send(struct request *request, struct bytes framed);

/* Whether the call has ended, and all its replies were taken. */
bool request_is_spent(const struct request *request);

/* The next reply, which lasts until the one after, or NULL if none has come. A call that has ended
 * without one is an error. */
bool request_next(const void **reply, struct request *request,
                  const ProtobufCMessageDescriptor *type, struct error *err);

/* Cancels the call if it is still running. */
void request_free(struct request *request);

#endif
