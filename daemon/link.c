#include "daemon/link.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/tls.h"
#include "daemon/crowd.h"

#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_SIZE = 4 * CONDUIT_READ_SIZE,
    MAX_OUTPUT = 64 << 10,
    HANDSHAKE_BYTES = 48 << 10, /* what OpenSSL holds during one */
    LONGEST_DOZE_MS = 150,      /* which is how late a key press or a hang-up may be noticed */
    LINGER_MS = 1000,
    /* A peer that vanishes is noticed in about a minute. */
    KEEPALIVE_IDLE_S = 30,
    KEEPALIVE_INTERVAL_S = 10,
    KEEPALIVE_PROBES = 3,
};

struct link {
    struct resident resident;
    LIST_ENTRY(link) among_dozers;
    int64_t read_at_ms; /* while it dozes */
    struct daemon *daemon;
    struct loop *loop;
    const struct protocol *protocol;
    void *state;
    struct conduit conduit;
    struct member member;
    size_t received; /* as a stranger */
    struct event *readable, *writable, *timer;
    struct buffer output;
    bool trusted, resting, awake, paused, closing, shut, broken, dozing;
};

/* This loop's links that are read at ticks. */
static _Thread_local struct {
    LIST_HEAD(link_list, link) links;
    struct task tick;
    bool ticking;
} dozers;

static void stop_dozing(struct link *link)
{
    if (link->dozing)
        LIST_REMOVE(link, among_dozers);
    link->dozing = false;
}

static void link_free(struct link *link)
{
    link->awake = true; /* so that nothing the protocol does now touches an event */
    if (link->state)
        link->protocol->close(link->state);
    struct event *events[] = {link->readable, link->writable, link->timer};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i])
            event_free(events[i]);
    stop_dozing(link);
    conduit_close(&link->conduit);
    crowd_leave(&link->member);
    buffer_release(&link->output);
    loop_leave(&link->resident);
    atomic_fetch_sub(&link->daemon->connections, 1);
    free(link);
}

static void fail(struct link *link, const struct error *err)
{
    log_info("%s: closing a connection: %s", link->protocol->name, err->message);
    link_close(link);
}

/* A protocol may speak first, but only once TLS's handshake, which reading drives, is over. */
static bool can_write(const struct link *link)
{
    return link->output.size > 0 && (!link->conduit.tls || SSL_is_init_finished(link->conduit.tls));
}

/* Writes until the protocol has no more, or the socket no room. */
static void write_output(struct link *link)
{
    for (bool more = true; more;) {
        struct error err;
        if (!link->closing && link->protocol->flush && !link->protocol->flush(link->state, &err))
            fail(link, &err);
        const bool was_full = link_is_full(link);
        struct buffer *out = &link->output;
        const ssize_t size =
            can_write(link) ? conduit_write(&link->conduit, out->data, out->size) : CONDUIT_AGAIN;
        if (size > 0)
            buffer_consume(out, (size_t)size);
        link->broken |= size == CONDUIT_GONE;
        more = size > 0 && was_full;
    }
}

/* Closes the link now, with what farewell its socket has room for. */
static void dismiss(struct link *link)
{
    link->awake = true;
    if (link->resting && link->protocol->drain) {
        link->protocol->drain(link->state);
        write_output(link);
    }
    link_free(link);
}

bool link_make_room(void)
{
    struct member *member = crowd_least_needed();
    if (member)
        dismiss(OWNER(member, struct link, member));
    return member != NULL;
}

/* Any link of the loop may go, this one too. */
static void keep_to_budget(struct link *link)
{
    const SSL *tls = link->conduit.tls;
    const size_t held = link->protocol->weigh ? link->protocol->weigh(link->state) : link->received;
    const bool shaking_hands = tls && !SSL_in_before(tls) && !SSL_is_init_finished(tls);
    crowd_weigh(&link->member, held + link->output.size + (shaking_hands ? HANDSHAKE_BYTES : 0));
    for (struct member *member; (member = crowd_overweight());) {
        link = OWNER(member, struct link, member);
        if (link->trusted)
            log_warning("%s: closing a connection that holds %zu bytes, to save memory",
                        link->protocol->name, member->bytes);
        link_free(link);
    }
}

static void watch(struct event *event, bool wanted)
{
    if (wanted)
        event_add(event, NULL);
    else
        event_del(event);
}

/* Ends every event: writes, and decides what to wait for. */
static void settle(struct link *link)
{
    link->awake = true;
    if (!link->broken)
        write_output(link);
    if (link->broken) {
        link_free(link);
        return;
    }
    if (link->closing && link->output.size == 0 && !link->shut) {
        /* Closing with input unread would reset the connection, and lose the last words sent. */
        conduit_shut(&link->conduit);
        link->shut = true;
    }
    const bool reading = link->closing || (!link->paused && !link_is_full(link));
    if (link->closing || !reading)
        stop_dozing(link);
    watch(link->readable, reading && !link->dozing);
    watch(link->writable, can_write(link) || conduit_wants_room(&link->conduit));
    link->awake = false;
    keep_to_budget(link);
}

/* Returns how many bytes came. */
static size_t read_input(struct link *link)
{
    uint8_t data[READ_SIZE];
    struct error err;
    const ssize_t size = conduit_read(&link->conduit, data, sizeof data);
    if (size == CONDUIT_GONE && link->conduit.tls && !SSL_is_init_finished(link->conduit.tls)) {
        log_debug("%s: TLS: %s", link->protocol->name, link->conduit.cause);
        link->output.size = 0;
        link_close(link); /* gently, so that the peer reads the alert that says why */
    } else {
        link->broken |= size == CONDUIT_GONE;
    }
    if (size > 0 && !link->trusted)
        link->received += (size_t)size;
    if (size > 0 && !link->closing &&
        !link->protocol->receive(link->state, data, (size_t)size, &err))
        fail(link, &err);
    return size > 0 ? (size_t)size : 0;
}

/* A read gives one record of TLS, and many have gathered during a doze. */
static bool may_have_more(const struct link *link)
{
    return link->dozing && link->conduit.tls && !link->paused && !link->closing && !link->broken &&
           !link_is_full(link);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct link *link = context;
    link->awake = true;
    for (size_t total = 0, size; (size = read_input(link));)
        if ((total += size) >= READ_SIZE || !may_have_more(link))
            break;
    settle(link);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    struct link *link = context;
    if (!can_write(link) && conduit_wants_room(&link->conduit))
        on_readable(fd, what, link); /* a read was stuck on TLS's own output */
    else
        settle(link);
}

/* A read may free any link, so each is taken from the head of what is left. */
static void read_dozers(struct task *task)
{
    const int64_t now = clock_monotonic_ms();
    struct link_list left = LIST_HEAD_INITIALIZER(left);
    struct link *link;
    while ((link = LIST_FIRST(&dozers.links))) {
        LIST_REMOVE(link, among_dozers);
        LIST_INSERT_HEAD(&left, link, among_dozers);
    }
    while ((link = LIST_FIRST(&left))) {
        LIST_REMOVE(link, among_dozers);
        LIST_INSERT_HEAD(&dozers.links, link, among_dozers);
        if (now > link->read_at_ms + LONGEST_DOZE_MS)
            stop_dozing(link); /* it has fallen silent */
        if (now >= link->read_at_ms)
            on_readable(link->conduit.fd, EV_READ, link);
    }
    dozers.ticking = !LIST_EMPTY(&dozers.links);
    if (dozers.ticking)
        loop_at_tick(LIST_FIRST(&dozers.links)->loop, task);
}

void link_doze(struct link *link, int64_t ms)
{
    link->read_at_ms = clock_monotonic_ms() + (ms < LONGEST_DOZE_MS ? ms : LONGEST_DOZE_MS);
    if (!link->dozing)
        LIST_INSERT_HEAD(&dozers.links, link, among_dozers);
    link->dozing = true;
    dozers.tick.run = read_dozers;
    if (!dozers.ticking)
        loop_at_tick(link->loop, &dozers.tick);
    dozers.ticking = true;
}

static void on_timeout(evutil_socket_t fd, short what, void *link)
{
    (void)fd, (void)what;
    dismiss(link);
}

static void on_stop(struct resident *resident, enum stop_stage stage)
{
    struct link *link = OWNER(resident, struct link, resident);
    if (stage == STOP_NOW) {
        write_output(link);
        link_free(link);
    } else if (link->protocol->drain) {
        link->protocol->drain(link->state);
    }
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static bool start_tls(struct link *link, SSL_CTX *context)
{
    SSL *tls = link->conduit.tls = SSL_new(context);
    if (!tls || !SSL_set_fd(tls, link->conduit.fd))
        return false;
    SSL_set_accept_state(tls);
    return true;
}

void link_open(struct daemon *daemon, struct loop *loop, int fd, SSL_CTX *tls,
               const struct protocol *protocol)
{
    struct link *link = malloc(sizeof *link);
    if (!link) {
        close(fd);
        atomic_fetch_sub(&daemon->connections, 1);
        return;
    }
    *link = (struct link){
        .resident.stop = on_stop, .daemon = daemon, .loop = loop, .protocol = protocol};
    link->conduit.fd = fd;
    crowd_join(&link->member);
    loop_enter(loop, &link->resident);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);

    struct event_base *base = loop_base(loop);
    link->readable = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, link);
    link->writable = event_new(base, fd, EV_WRITE | EV_PERSIST, on_writable, link);
    link->timer = evtimer_new(base, on_timeout, link);
    if (!link->readable || !link->writable || !link->timer || (tls && !start_tls(link, tls)) ||
        !(link->state = protocol->open(link, daemon, loop))) {
        link_free(link);
        return;
    }
    timer_set(link->timer, daemon->config->handshake_ms);
    settle(link);
}

void link_wake(struct link *link)
{
    if (!link->awake)
        event_active(link->writable, EV_WRITE, 0);
    link->awake = true;
}

void link_send(struct link *link, const void *data, size_t size)
{
    if (!link->shut)
        link->broken |= !buffer_append(&link->output, data, size);
    link_wake(link);
}

bool link_is_full(const struct link *link)
{
    return link->output.size >= MAX_OUTPUT;
}

void link_pause(struct link *link, bool paused)
{
    link->paused = paused;
    link_wake(link);
}

static void rank(struct link *link)
{
    if (link->trusted)
        crowd_rank(&link->member, link->resting ? STANDING_IDLE : STANDING_BUSY);
}

void link_establish(struct link *link)
{
    link->resting = false;
    rank(link);
    if (!link->closing)
        event_del(link->timer);
}

void link_rest(struct link *link)
{
    if (link->resting || link->closing)
        return;
    link->resting = true;
    rank(link);
    timer_set(link->timer, link->daemon->config->idle_ms);
}

void link_trust(struct link *link)
{
    link->trusted = true;
    link->received = 0;
    rank(link);
}

void link_close(struct link *link)
{
    if (!link->closing)
        timer_set(link->timer, LINGER_MS);
    link->closing = true;
    link_wake(link);
}
