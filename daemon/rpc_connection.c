#include "daemon/rpc_connection.h"

#include <stdlib.h>

static void on_ready(void *context)
{
    const struct connection *connection = context;
    if (connection->calls == 0)
        link_rest(connection->link);
}

static void on_wake(void *context)
{
    const struct connection *connection = context;
    link_wake(connection->link);
}

static void *open_connection(struct link *link, struct daemon *daemon, struct loop *loop)
{
    static const struct grpc_handler handler = {.ready = on_ready,
                                                .open = exchange_open,
                                                .wake = on_wake,
                                                .message = exchange_message,
                                                .end = exchange_end,
                                                .lost = exchange_lost};
    struct connection *connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    *connection = (struct connection){.link = link, .daemon = daemon, .loop = loop};
    if (grpc_new(&connection->grpc, &handler, connection, &(struct error){0}))
        return connection;
    free(connection);
    return NULL;
}

static bool receive(void *state, const uint8_t *data, size_t size, struct error *err)
{
    const struct connection *connection = state;
    return grpc_receive(connection->grpc, data, size, err);
}

static bool flush(void *state, struct error *err)
{
    const struct connection *connection = state;
    for (size_t size = 1; size > 0 && !link_is_full(connection->link);) {
        const uint8_t *data;
        if (!grpc_output(connection->grpc, &data, &size, err))
            return false;
        if (size > 0)
            link_send(connection->link, data, size);
    }
    if (grpc_is_over(connection->grpc))
        link_close(connection->link);
    return true;
}

static void drain(void *state)
{
    const struct connection *connection = state;
    grpc_drain(connection->grpc);
}

static void close_connection(void *state)
{
    struct connection *connection = state;
    grpc_free(connection->grpc);
    free(connection);
}

static size_t weigh(const void *state)
{
    const struct connection *connection = state;
    return grpc_weight(connection->grpc);
}

const struct protocol grpc_protocol = {
    "gRPC", open_connection, receive, flush, drain, close_connection, weigh,
};
