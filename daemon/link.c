#include "daemon/link.h"

#include "base/buffer.h"
#include "base/log.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10, /* more than a TLS record, so that OpenSSL holds none back */
    MAX_OUTPUT = 64 << 10,
    HANDSHAKE_MS = 10000,
    LINGER_MS = 1000,
    /* A peer that vanishes is noticed in about a minute. */
    KEEPALIVE_IDLE_S = 30,
    KEEPALIVE_INTERVAL_S = 10,
    KEEPALIVE_PROBES = 3,
};

/* What read_some() and write_some() return when they move no bytes. */
enum { IO_AGAIN = 0, IO_GONE = -1 };

struct link {
    struct resident resident;
    struct daemon *daemon;
    const struct protocol *protocol;
    void *state;
    int fd;
    SSL *tls;
    struct event *readable, *writable, *timer;
    struct buffer output;
    bool awake, paused, closing, shut, broken;
};

static void link_free(struct link *link)
{
    link->awake = true; /* so that nothing the protocol does now touches an event */
    if (link->state)
        link->protocol->close(link->state);
    struct event *events[] = {link->readable, link->writable, link->timer};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i])
            event_free(events[i]);
    SSL_free(link->tls);
    close(link->fd);
    buffer_release(&link->output);
    loop_leave(&link->resident);
    atomic_fetch_sub(&link->daemon->connections, 1);
    free(link);
}

static ssize_t plain_result(ssize_t result)
{
    if (result > 0)
        return result;
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? IO_AGAIN : IO_GONE;
}

static ssize_t tls_result(struct link *link, int result)
{
    if (result > 0)
        return result;
    const int cause = SSL_get_error(link->tls, result);
    if (cause == SSL_ERROR_SSL)
        log_debug("%s: TLS: %s", link->protocol->name, ERR_reason_error_string(ERR_peek_error()));
    ERR_clear_error();
    return cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE ? IO_AGAIN : IO_GONE;
}

static ssize_t read_some(struct link *link, uint8_t *data)
{
    return link->tls && !link->shut ? tls_result(link, SSL_read(link->tls, data, READ_SIZE))
                                    : plain_result(recv(link->fd, data, READ_SIZE, 0));
}

static ssize_t write_some(struct link *link)
{
    const struct buffer *out = &link->output;
    return link->tls ? tls_result(link, SSL_write(link->tls, out->data, (int)out->size))
                     : plain_result(send(link->fd, out->data, out->size, MSG_NOSIGNAL));
}

static void fail(struct link *link, const struct error *err)
{
    log_info("%s: closing a connection: %s", link->protocol->name, err->message);
    link_close(link);
}

/* Writes until the protocol has no more, or the socket no room. */
static void write_output(struct link *link)
{
    for (bool more = true; more;) {
        struct error err;
        if (!link->closing && link->protocol->flush && !link->protocol->flush(link->state, &err))
            fail(link, &err);
        const bool was_full = link_is_full(link);
        const ssize_t size = link->output.size ? write_some(link) : IO_AGAIN;
        if (size > 0)
            buffer_consume(&link->output, (size_t)size);
        link->broken |= size == IO_GONE;
        more = size > 0 && was_full;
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
        if (link->tls)
            SSL_shutdown(link->tls);
        ERR_clear_error();
        shutdown(link->fd, SHUT_WR);
        link->shut = true;
    }
    watch(link->readable, link->closing || (!link->paused && !link_is_full(link)));
    watch(link->writable, link->output.size > 0 || (link->tls && SSL_want_write(link->tls)));
    link->awake = false;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct link *link = context;
    uint8_t data[READ_SIZE];
    struct error err;
    link->awake = true;
    const ssize_t size = read_some(link, data);
    link->broken |= size == IO_GONE;
    if (size > 0 && !link->closing &&
        !link->protocol->receive(link->state, data, (size_t)size, &err))
        fail(link, &err);
    settle(link);
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    struct link *link = context;
    if (link->tls && link->output.size == 0 && SSL_want_write(link->tls))
        on_readable(fd, what, link); /* a read was stuck on TLS's own output */
    else
        settle(link);
}

static void on_timeout(evutil_socket_t fd, short what, void *link)
{
    (void)fd, (void)what;
    link_free(link);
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
    if (!(link->tls = SSL_new(context)) || !SSL_set_fd(link->tls, link->fd))
        return false;
    SSL_set_mode(link->tls, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_set_accept_state(link->tls);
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
    *link = (struct link){.resident.stop = on_stop, .daemon = daemon, .protocol = protocol};
    link->fd = fd;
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
    timer_set(link->timer, HANDSHAKE_MS);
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

void link_establish(struct link *link)
{
    if (!link->closing)
        event_del(link->timer);
}

void link_close(struct link *link)
{
    if (!link->closing)
        timer_set(link->timer, LINGER_MS);
    link->closing = true;
    link_wake(link);
}
