/* The server's side of one gRPC connection, on nghttp2: bytes in, messages out, and back.
 * It does no I/O and reads no clock. One thread at a time may use a connection and its streams.
 *
 * Handlers run only inside grpc_receive(), grpc_output() and grpc_free(), and may
 * call any function that takes a stream. */
#ifndef CHANNELS_GRPC_H
#define CHANNELS_GRPC_H

#include "base/bytes.h"
#include "base/error.h"

#include <protobuf-c/protobuf-c.h>

enum { GRPC_MAX_STREAMS = 10000 };

struct grpc;
struct grpc_stream;

struct grpc_headers {
    char path[128];          /* "/package.Service/Method" */
    char authorization[160]; /* empty if absent */
    int64_t timeout_ms;      /* negative if the client set none */
};

struct grpc_handler {
    /* The client has shown that it speaks HTTP/2. */
    void (*ready)(void *context);
    /* A call begins, paused. Either adopt or finish the stream. */
    void (*open)(void *context, struct grpc_stream *stream, const struct grpc_headers *headers);
    /* grpc_output() has something to do. Call it soon, but not from here. */
    void (*wake)(void *context);

    void (*message)(void *owner, const uint8_t *data, size_t size);
    /* The client has sent its last message. */
    void (*end)(void *owner);
    /* The stream is gone, by the client's will or fault. The owner must forget it. */
    void (*lost)(void *owner);
};

bool grpc_new(struct grpc **out, const struct grpc_handler *handler, void *context,
              struct error *err);
void grpc_free(struct grpc *grpc);

/* Takes bytes from the client. After an error, close the connection. */
bool grpc_receive(struct grpc *grpc, const uint8_t *data, size_t size, struct error *err);

/* Hands waiting messages to their owners, then gives the next bytes for the client, which are
 * valid until the next call. None are left when `size` is zero. */
bool grpc_output(struct grpc *grpc, const uint8_t **data, size_t *size, struct error *err);

/* Sends GOAWAY. Calls in progress go on. */
void grpc_drain(struct grpc *grpc);

/* Whether neither side has any more to say. */
bool grpc_is_over(const struct grpc *grpc);

/* Roughly the memory that the connection's calls hold. */
size_t grpc_weight(const struct grpc *grpc);

void grpc_adopt(struct grpc_stream *stream, void *owner, size_t max_message);

/* A paused stream delivers nothing and earns no credit, so its client soon has to wait. */
void grpc_pause(struct grpc_stream *stream, bool paused);

void grpc_send(struct grpc_stream *stream, const ProtobufCMessage *message);

/* The same for what grpc_frame() made, perhaps on another thread. */
void grpc_send_framed(struct grpc_stream *stream, const uint8_t *data, size_t size);

/* Ends the call, with OK if `status` is NULL. The owner must forget the stream. */
void grpc_finish(struct grpc_stream *stream, const struct error *status);

#endif
