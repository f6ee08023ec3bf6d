/* Load over RTP. Calls take turns at a few sockets, and a round's packets leave in batches. */
#include "cli/caller.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SOCKETS = 256, /* the daemon tells calls apart by their ports, as a gateway's would differ */
    BATCH = 8,
    ULAW_TYPE = 0,
    ALAW_TYPE = 8,
    OPUS_TYPE = 96,
    OPUS_TICKS_PER_MS = 48,
};

struct rtp_header {
    uint8_t version, type;
    uint16_t sequence;
    uint32_t timestamp, source;
};

struct outlet {
    int socket;
    char address[NI_MAXHOST + NI_MAXSERV + sizeof "[]:"];
    unsigned waiting;
    struct mmsghdr messages[BATCH];
    struct iovec parts[BATCH][2];
    struct rtp_header headers[BATCH];
};

struct gateway {
    size_t opened, turn, busy_count;
    struct outlet *busy[SOCKETS];
    struct outlet outlets[SOCKETS];
};

static bool frame(struct buffer *out, struct bytes payload)
{
    return buffer_append(out, payload.data, payload.size);
}

/* Binds to the address from which the daemon is reached. */
static bool open_outlet(struct outlet *outlet, const struct client *client, struct error *err)
{
    struct sockaddr_in6 local = {0}; /* an IPv4 address has its port in the same place */
    struct sockaddr *address = (struct sockaddr *)&local;
    socklen_t size = sizeof local;
    getsockname(client_socket(client), address, &size);
    local.sin6_port = 0;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    outlet->socket = socket(address->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (outlet->socket < 0 || bind(outlet->socket, address, size) != 0 ||
        getsockname(outlet->socket, address, &size) != 0 ||
        getnameinfo(address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return FAIL(err, ERROR_UNAVAILABLE, "cannot open a socket for RTP: %s", strerror(errno));
    snprintf(outlet->address, sizeof outlet->address,
             address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return true;
}

static bool open_gateway(struct floor *floor, struct error *err)
{
    struct gateway *gateway = floor->state = calloc(1, sizeof *gateway);
    bool ok = gateway || FAIL_MEMORY(err);
    while (ok && gateway->opened < SOCKETS)
        ok = open_outlet(&gateway->outlets[gateway->opened++], floor->client, err);
    return ok;
}

static void close_gateway(struct floor *floor)
{
    struct gateway *gateway = floor->state;
    for (size_t i = 0; gateway && i < gateway->opened; i++)
        close(gateway->outlets[i].socket);
    free(gateway);
}

static bool dial(struct caller *caller, struct error *err)
{
    struct gateway *gateway = caller->floor->state;
    caller->socket = (int)(gateway->turn++ % SOCKETS);
    Viv__V1__Order__Claim claim;
    Viv__V1__Order order = caller_order(caller, &claim);
    Viv__V1__OpenRtpCallRequest request = VIV__V1__OPEN_RTP_CALL_REQUEST__INIT;
    request.order = &order;
    request.sender = gateway->outlets[caller->socket].address;
    request.format = (Viv__V1__AudioFormat *)&caller->floor->generator->format;
    return caller_ask(caller, "Switches/OpenRtpCall", &request.base, REQUEST_UNARY,
                      &viv__v1__event__descriptor, err);
}

static bool answer(struct caller *caller, const void *reply, struct error *err)
{
    const Viv__V1__Event *event = reply;
    if (event->event_case != VIV__V1__EVENT__EVENT_RTP_ADDRESS)
        return true;
    caller->speaking = true;
    return peer_parse(&caller->to, event->rtp_address, err);
}

/* A packet that can't be sent is lost, as on any network. */
static void flush(struct floor *floor)
{
    struct gateway *gateway = floor->state;
    while (gateway->busy_count) {
        struct outlet *outlet = gateway->busy[--gateway->busy_count];
        sendmmsg(outlet->socket, outlet->messages, outlet->waiting, 0);
        outlet->waiting = 0;
    }
}

static struct rtp_header next_header(const struct caller *caller)
{
    const struct generator *generator = caller->floor->generator;
    const Viv__V1__Encoding encoding = generator->format.encoding;
    const bool opus = encoding == VIV__V1__ENCODING__OPUS;
    const uint8_t g711_type = encoding == VIV__V1__ENCODING__ALAW ? ALAW_TYPE : ULAW_TYPE;
    const uint32_t ticks = generator->packet_ms * (opus ? OPUS_TICKS_PER_MS : SAMPLES_PER_MS);
    return (struct rtp_header){2 << 6, opus ? OPUS_TYPE : g711_type, htons((uint16_t)caller->sent),
                               htonl((uint32_t)caller->sent * ticks), htonl(1)};
}

static bool send_packet(struct caller *caller, struct bytes packet, struct error *err)
{
    (void)err;
    struct gateway *gateway = caller->floor->state;
    struct outlet *outlet = &gateway->outlets[caller->socket];
    if (outlet->waiting == BATCH)
        flush(caller->floor);
    if (!outlet->waiting)
        gateway->busy[gateway->busy_count++] = outlet;
    const unsigned at = outlet->waiting++;
    outlet->headers[at] = next_header(caller);
    outlet->parts[at][0] = (struct iovec){&outlet->headers[at], sizeof *outlet->headers};
    outlet->parts[at][1] = (struct iovec){packet.data, packet.size};
    outlet->messages[at].msg_hdr = (struct msghdr){.msg_name = &caller->to.address,
                                                   .msg_namelen = caller->to.size,
                                                   .msg_iov = outlet->parts[at],
                                                   .msg_iovlen = COUNT(outlet->parts[at])};
    return true;
}

const struct carrier carrier_rtp = {
    "rtp",        .frame = frame,   .open = open_gateway, .close = close_gateway,
    .dial = dial, .answer = answer, .send = send_packet,  .flush = flush};
