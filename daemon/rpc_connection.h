/* A gRPC connection, between a link's bytes and rpc.c's calls. Only its loop's thread may call. */
#ifndef DAEMON_RPC_CONNECTION_H
#define DAEMON_RPC_CONNECTION_H

#include "daemon/rpc.h"

struct connection {
    struct link *link;
    struct daemon *daemon;
    struct loop *loop;
    struct grpc *grpc;
    size_t calls; /* in progress */
};

/* rpc.c's members of a grpc_handler. */
void exchange_open(void *connection, struct grpc_stream *stream,
                   const struct grpc_headers *headers);
void exchange_message(void *owner, const uint8_t *data, size_t size);
void exchange_end(void *owner);
void exchange_lost(void *owner);

#endif
