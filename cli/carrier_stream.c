/* Load over AudioSocket, and over WebSocket as Asterisk speaks it: a ticket and a connection for
 * each call. The verdict comes from WatchTicket, so the connection is never read. */
#include "cli/caller.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- Both ---- */

/* A port that listens on every address is reached where the daemon is. */
static void fill_in_host(struct peer *port, const struct client *client)
{
    struct sockaddr_in *v4 = (struct sockaddr_in *)&port->address;
    struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&port->address;
    if (v4->sin_family == AF_INET ? v4->sin_addr.s_addr != INADDR_ANY
                                  : !IN6_IS_ADDR_UNSPECIFIED(&v6->sin6_addr))
        return;
    const in_port_t number = v4->sin_port; /* in the same place in both families */
    port->size = sizeof port->address;
    getpeername(client_socket(client), (struct sockaddr *)&port->address, &port->size);
    v4->sin_port = number;
}

static bool find_port(struct generator *generator, struct error *err)
{
    const bool websocket = generator->carrier == &carrier_websocket;
    const Viv__V1__Token *tenant = generator->tenant;
    const char *text = websocket ? tenant->websocket_address : tenant->audiosocket_address;
    if (!*text) {
        const Viv__V1__Empty empty = VIV__V1__EMPTY__INIT;
        const void *reply = NULL;
        if (!client_call(&reply, generator->admin, "Operations/GetCapacity", &empty.base,
                         &viv__v1__capacity__descriptor, err))
            return false;
        const Viv__V1__Capacity *capacity = reply;
        text = websocket ? capacity->websocket_address : capacity->audiosocket_address;
    }
    if (!*text)
        return FAIL(err, ERROR_PRECONDITION, "with --server, the daemon needs %s_listen",
                    generator->carrier->name);
    if (!peer_parse(&generator->port, text, err))
        return false;
    fill_in_host(&generator->port, generator->admin);
    return true;
}

static bool dial(struct caller *caller, struct error *err)
{
    Viv__V1__Order__Claim claim;
    const Viv__V1__Order order = caller_order(caller, &claim);
    return caller_ask(caller, "Switches/CreateTicket", &order.base, REQUEST_UNARY,
                      &viv__v1__ticket__descriptor, err);
}

/* The daemon closes the connection as it sends the verdict, so that is no error here. */
static bool send_packet(struct caller *caller, struct bytes packet, struct error *err)
{
    struct buffer *unsent = &caller->unsent;
    if (!buffer_append(unsent, packet.data, packet.size))
        return FAIL_MEMORY(err);
    const ssize_t size = send(caller->socket, unsent->data, unsent->size, MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN && errno != EPIPE && errno != ECONNRESET)
        return FAIL(err, ERROR_UNAVAILABLE, "cannot send audio: %s", strerror(errno));
    buffer_consume(unsent, size < 0 ? 0 : (size_t)size);
    return true;
}

/* Connects, sends what the caller has to greet with, and follows the ticket. */
static bool join(struct caller *caller, const Viv__V1__Ticket *ticket, struct error *err)
{
    const struct peer *port = &caller->floor->generator->port;
    caller->socket = socket(port->address.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (caller->socket < 0 ||
        setsockopt(caller->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        (connect(caller->socket, (const struct sockaddr *)&port->address, port->size) != 0 &&
         errno != EINPROGRESS))
        return FAIL(err, ERROR_UNAVAILABLE, "cannot connect for audio: %s", strerror(errno));
    caller->speaking = true;
    Viv__V1__TicketRef request = VIV__V1__TICKET_REF__INIT;
    request.ticket = ticket->ticket;
    return send_packet(caller, (struct bytes){(uint8_t *)"", 0}, err) &&
           caller_ask(caller, "Switches/WatchTicket", &request.base, REQUEST_UNARY,
                      &viv__v1__event__descriptor, err);
}

static void hang_up(struct caller *caller)
{
    if (caller->socket >= 0)
        close(caller->socket);
    buffer_release(&caller->unsent);
}

/* ---- AudioSocket ---- */

static bool audiosocket_frame(struct buffer *out, uint8_t type, struct bytes payload)
{
    const uint8_t header[] = {type, (uint8_t)(payload.size >> 8), (uint8_t)payload.size};
    return buffer_append(out, header, sizeof header) &&
           buffer_append(out, payload.data, payload.size);
}

static bool audiosocket_audio(struct buffer *out, struct bytes payload)
{
    enum { AUDIO = 0x10 };
    return audiosocket_frame(out, AUDIO, payload);
}

static bool audiosocket_answer(struct caller *caller, const void *reply, struct error *err)
{
    enum { UUID = 0x01 };
    if (caller->speaking)
        return true;
    const Viv__V1__Ticket *ticket = reply;
    uint8_t uuid[16] = {0};
    const char *at = ticket->ticket;
    for (size_t i = 0; i < sizeof uuid && strlen(at += *at == '-') >= 2; i++, at += 2)
        uuid[i] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    return (audiosocket_frame(&caller->unsent, UUID, (struct bytes){uuid, sizeof uuid}) ||
            FAIL_MEMORY(err)) &&
           join(caller, ticket, err);
}

const struct carrier carrier_audiosocket = {
    "audiosocket",          .linear = true,    .frame = audiosocket_audio,
    .find_port = find_port, .dial = dial,      .answer = audiosocket_answer,
    .send = send_packet,    .hang_up = hang_up};

/* ---- WebSocket ---- */

/* RFC 6455, 5.2. A mask of zeros costs the daemon what any other would. */
static bool websocket_frame(struct buffer *out, uint8_t opcode, struct bytes payload)
{
    enum { FINAL = 0x80, MASKED = 0x80, LONG = 126, MASK_SIZE = 4 };
    uint8_t header[4 + MASK_SIZE] = {FINAL | opcode, MASKED | (uint8_t)payload.size};
    const bool is_long = payload.size >= LONG;
    if (is_long) {
        header[1] = MASKED | LONG;
        header[2] = (uint8_t)(payload.size >> 8);
        header[3] = (uint8_t)payload.size;
    }
    return buffer_append(out, header, (is_long ? 4 : 2) + MASK_SIZE) &&
           buffer_append(out, payload.data, payload.size);
}

static bool websocket_audio(struct buffer *out, struct bytes payload)
{
    enum { BINARY = 2 };
    return websocket_frame(out, BINARY, payload);
}

static bool websocket_answer(struct caller *caller, const void *reply, struct error *err)
{
    enum { TEXT = 1 };
    if (caller->speaking)
        return true;
    const Viv__V1__Ticket *ticket = reply;
    char upgrade[256], start[64];
    snprintf(upgrade, sizeof upgrade,
             "GET /asterisk?ticket=%.36s HTTP/1.1\r\nHost: vivd\r\nUpgrade: websocket\r\n"
             "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
             "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
             ticket->ticket);
    snprintf(start, sizeof start, "MEDIA_START format:%s", caller->floor->generator->codec);
    return ((buffer_append(&caller->unsent, upgrade, strlen(upgrade)) &&
             websocket_frame(&caller->unsent, TEXT,
                             (struct bytes){(uint8_t *)start, strlen(start)})) ||
            FAIL_MEMORY(err)) &&
           join(caller, ticket, err);
}

const struct carrier carrier_websocket = {
    "websocket",       .frame = websocket_audio,   .find_port = find_port,
    .dial = dial,      .answer = websocket_answer, .send = send_packet,
    .hang_up = hang_up};
