#include "daemon/leg_rtp.h"

#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* The smallest usual socket buffer then holds a third of a second of every call. */
    LEGS_PER_PORT = 32,
    SOCKET_BUFFER = 1 << 20,
    MAX_DATAGRAM = 4096,
    MAX_READS_PER_TICK = 16,
    PORTS_TRIED = 4, /* open ones, before opening another */
    BINDS_TRIED = 1000,
    QUIET_MS = 2000,
    IDLE_READ_MS = 250, /* how often a port with no live call is read */
};

struct rtp_leg {
    struct leg leg;
    struct port *port;
    struct rtp *rtp;
    const struct observer *observer;
    void *context;
    struct keys keys;
};

/* It outlasts its leg, so that its sender is not given the same port again. */
struct route {
    union address sender;
    bool whole_host;     /* no port was named, so any of the host's might be this call's */
    struct rtp_leg *leg; /* NULL once the call is over */
};

struct port {
    struct task tick;
    struct loop *loop;
    LIST_ENTRY(port) link; /* while it has room */
    int fd;
    union address address;
    const struct peers *peers; /* the list that it lets in, which a reload replaces */
    int64_t heard_ms, read_ms;
    unsigned count, live;
    struct route routes[LEGS_PER_PORT];
};

/* This loop's ports that have room, newest first. */
static _Thread_local LIST_HEAD(, port) vacant;

/* ---- Legs ---- */

static void leg_free(struct rtp_leg *leg)
{
    if (leg->rtp)
        rtp_free(leg->rtp);
    free(leg);
}

static void end_leg(struct rtp_leg *leg)
{
    struct port *port = leg->port;
    for (unsigned i = 0; i < port->count; i++)
        if (port->routes[i].leg == leg)
            port->routes[i].leg = NULL;
    port->live--;
    port->heard_ms = clock_monotonic_ms();
    leg_free(leg);
}

static void on_done(void *context, const struct result *result, const struct error *err)
{
    const struct rtp_leg ended = *(struct rtp_leg *)context;
    end_leg(context);
    ended.observer->done(ended.context, result, err);
}

static void on_news(void *context, const struct result *news)
{
    const struct rtp_leg *leg = context;
    leg->observer->news(leg->context, news);
}

void rtp_leg_abandon(struct rtp_leg *leg)
{
    if (!leg)
        return;
    session_abandon(leg->leg.session);
    end_leg(leg);
}

static void on_dtmf(void *context, char key)
{
    struct rtp_leg *leg = context;
    if (keys_add(&leg->keys, key))
        leg->observer->dtmf(leg->context, key);
}

/* ---- Packets ---- */

static void route_packet(struct port *port, const union address *from, const uint8_t *data,
                         size_t size, int64_t now)
{
    const unsigned from_port = address_port(from);
    for (struct route *route = port->routes; route < port->routes + port->count; route++) {
        const unsigned wanted = address_port(&route->sender);
        if ((wanted && wanted != from_port) || !address_same_host(&route->sender, from))
            continue;
        port->heard_ms = now;
        if (!route->leg || (!wanted && !rtp_is_media(data, size)))
            return;
        address_set_port(&route->sender, from_port);
        if (!rtp_receive(route->leg->rtp, data, size, now))
            session_give_up(route->leg->leg.session, REASON_WRONG_CODEC);
        return;
    }
}

static void read_port(struct port *port, int64_t now)
{
    enum { BATCH = LEGS_PER_PORT + 2 };
    uint8_t data[BATCH][MAX_DATAGRAM];
    union address senders[BATCH];
    struct iovec vectors[BATCH];
    struct mmsghdr messages[BATCH];
    const int room = (int)port->count + 2; /* so that a tick's usual packets leave some over */
    port->read_ms = now;
    for (unsigned i = 0; i < port->count; i++) {
        const struct rtp_leg *leg = port->routes[i].leg;
        if (leg) {
            __builtin_prefetch(leg->rtp, 1);
            __builtin_prefetch((const char *)leg->rtp + 64, 1);
            session_prefetch(leg->leg.session);
        }
    }
    for (int reads = 0, got = room; got == room && reads < MAX_READS_PER_TICK; reads++) {
        for (int i = 0; i < room; i++) {
            vectors[i] = (struct iovec){data[i], MAX_DATAGRAM};
            messages[i].msg_hdr = (struct msghdr){.msg_name = &senders[i],
                                                  .msg_namelen = sizeof *senders,
                                                  .msg_iov = &vectors[i],
                                                  .msg_iovlen = 1};
        }
        got = recvmmsg(port->fd, messages, room, MSG_DONTWAIT, NULL);
        for (int i = 0; i < got; i++)
            if (!(messages[i].msg_hdr.msg_flags & MSG_TRUNC))
                route_packet(port, &senders[i], data[i], messages[i].msg_len, now);
    }
}

/* ---- Ports ---- */

static void on_tick(struct task *task)
{
    struct port *port = OWNER(task, struct port, tick);
    const int64_t now = clock_monotonic_ms();
    if (port->live > 0 || now - port->read_ms >= IDLE_READ_MS)
        read_port(port, now);
    for (unsigned i = 0; i < port->count; i++)
        if (port->routes[i].leg)
            rtp_tick(port->routes[i].leg->rtp, now);
    if (port->live > 0 || (now - port->heard_ms < QUIET_MS && !loop_is_stopping(port->loop))) {
        loop_at_tick(port->loop, task);
        return;
    }
    if (port->count < LEGS_PER_PORT)
        LIST_REMOVE(port, link);
    close(port->fd);
    free(port);
}

/* With RTP off, only a load test gets this far, and its ports are on loopback. */
static union address first_address(const struct config *config)
{
    const union address loopback = {
        .v4 = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
    return address_is_set(&config->rtp_listen) ? config->rtp_listen : loopback;
}

/* Numbers are taken in turn, so that each rests as long as it can between uses. */
static bool bind_next(struct port *port, struct daemon *daemon, struct error *err)
{
    const struct config *config = daemon->config;
    const unsigned first = address_port(&port->address), above = UINT16_MAX + 1 - first;
    const unsigned count = config->rtp_ports < above ? config->rtp_ports : above;
    socklen_t size = address_size(&port->address);
    for (unsigned tries = 0; tries < count && tries < BINDS_TRIED; tries++) {
        if (first)
            address_set_port(&port->address,
                             first + atomic_fetch_add(&daemon->rtp_turn, 1) % count);
        if (!bind(port->fd, &port->address.any, size) &&
            !getsockname(port->fd, &port->address.any, &size))
            return true;
    }
    return FAIL(err, ERROR_EXHAUSTED, "no port is free for RTP: %s", strerror(errno));
}

static bool open_port(struct port **out, struct daemon *daemon, struct loop *loop,
                      struct error *err)
{
    struct port *port = calloc(1, sizeof *port);
    if (!port)
        return FAIL_MEMORY(err);
    port->address = first_address(daemon->config);
    port->peers = &daemon->config->allowed_peers;
    port->fd = socket(port->address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (port->fd < 0)
        error_set(err, ERROR_EXHAUSTED, "cannot open a port for RTP: %s", strerror(errno));
    if (port->fd < 0 || !peers_filter(port->peers, port->fd, port->address.any.sa_family, err) ||
        !bind_next(port, daemon, err)) {
        if (port->fd >= 0)
            close(port->fd);
        free(port);
        return false;
    }
    setsockopt(port->fd, SOL_SOCKET, SO_RCVBUF, &(int){SOCKET_BUFFER}, sizeof(int));
    port->loop = loop;
    port->tick.run = on_tick;
    loop_at_tick(loop, &port->tick);
    LIST_INSERT_HEAD(&vacant, port, link);
    *out = port;
    return true;
}

static bool can_tell_apart(const struct port *port, const union address *sender)
{
    for (const struct route *route = port->routes; route < port->routes + port->count; route++)
        if (address_same_host(&route->sender, sender) &&
            (route->whole_host || !address_port(sender) ||
             address_port(&route->sender) == address_port(sender)))
            return false;
    return true;
}

static bool find_port(struct port **out, struct daemon *daemon, struct loop *loop,
                      const union address *sender, struct error *err)
{
    *out = LIST_FIRST(&vacant);
    for (int tried = 0; *out && tried < PORTS_TRIED; tried++, *out = LIST_NEXT(*out, link))
        if ((*out)->peers == &daemon->config->allowed_peers && can_tell_apart(*out, sender))
            return true;
    return open_port(out, daemon, loop, err);
}

bool rtp_leg_open(struct rtp_leg **out, union address *local, struct daemon *daemon,
                  struct loop *loop, const struct rtp_request *request, struct error *err)
{
    static const struct transport transport = {"rtp", on_done, .news = on_news,
                                               .audio_comes_later = true};
    static const struct media_events events = {.format = leg_format,
                                               .audio = leg_audio,
                                               .loss = leg_loss,
                                               .silence = leg_silence,
                                               .dtmf = on_dtmf};
    const sa_family_t family = first_address(daemon->config).any.sa_family;
    if (!address_is_set(&daemon->config->rtp_listen) && !address_is_loopback(&request->sender))
        return FAIL(err, ERROR_PRECONDITION, "RTP from another host needs rtp_listen");
    if (request->sender.any.sa_family != family || address_is_wildcard(&request->sender))
        return FAIL(err, ERROR_INVALID, "the sender must be one host's %s address",
                    family == AF_INET ? "IPv4" : "IPv6");
    if (!peers_allow(&daemon->config->allowed_peers, &request->sender) &&
        !(grant_is_load(&request->order->grant) && address_is_loopback(&request->sender)))
        return FAIL(err, ERROR_DENIED, "the sender is not among the operator's allowed_peers");
    struct rtp_leg *leg = malloc(sizeof *leg);
    if (!leg)
        return FAIL_MEMORY(err);
    *leg = (struct rtp_leg){.observer = request->observer, .context = request->context};
    if (!((leg->rtp = rtp_new(&request->options, &events, leg)) || FAIL_MEMORY(err)) ||
        !find_port(&leg->port, daemon, loop, &request->sender, err) ||
        !session_open(&leg->leg.session, daemon, loop, request->order, &transport, leg, err)) {
        leg_free(leg);
        return false;
    }
    struct port *port = leg->port;
    port->routes[port->count++] =
        (struct route){request->sender, !address_port(&request->sender), leg};
    port->live++;
    if (port->count == LEGS_PER_PORT)
        LIST_REMOVE(port, link);
    *local = port->address;
    *out = leg;
    return true;
}

bool rtp_check_address(const struct config *config, struct error *err)
{
    const union address *address = &config->rtp_listen;
    if (address_is_wildcard(address))
        return FAIL(err, ERROR_INVALID, "rtp_listen must be the one address that senders are told");
    if (!address_is_loopback(address) && config->allowed_peers.count == 0)
        return FAIL(err, ERROR_INVALID, "RTP would be plain text off loopback: set allowed_peers");
    union address any_port = *address;
    address_set_port(&any_port, 0);
    const int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool ok = (fd >= 0 && !bind(fd, &any_port.any, address_size(address))) ||
                    FAIL(err, ERROR_UNAVAILABLE, "cannot use rtp_listen: %s", strerror(errno));
    if (fd >= 0)
        close(fd);
    return ok;
}
