#include "daemon/listener.h"

#include "base/clock.h"
#include "base/log.h"

#include <errno.h>
#include <event2/listener.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAUSE_MS = 100, WARNING_INTERVAL_MS = 10000 };

struct listener {
    struct daemon *daemon;
    const struct protocol *protocol;
    SSL_CTX *tls;
    struct evconnlistener *socket;
    struct event *resume;
    unsigned turn;
    int64_t quiet_until_ms;
};

/* A connection on its way to a loop. It may outlive the listener. */
struct arrival {
    struct task task;
    struct daemon *daemon;
    struct loop *loop;
    const struct protocol *protocol;
    SSL_CTX *tls;
    int fd;
};

static void arrive(struct task *task)
{
    struct arrival *arrival = OWNER(task, struct arrival, task);
    link_open(arrival->daemon, arrival->loop, arrival->fd, arrival->tls, arrival->protocol);
    free(arrival);
}

static void warn(struct listener *listener, const char *cause)
{
    const int64_t now = clock_monotonic_ms();
    if (now < listener->quiet_until_ms)
        return;
    listener->quiet_until_ms = now + WARNING_INTERVAL_MS;
    log_warning("%s: cannot accept connections: %s", listener->protocol->name, cause);
}

static void on_accept(struct evconnlistener *socket, evutil_socket_t fd, struct sockaddr *peer,
                      int peer_size, void *context)
{
    (void)socket, (void)peer, (void)peer_size;
    struct listener *listener = context;
    struct daemon *daemon = listener->daemon;
    const bool full = atomic_load(&daemon->connections) >= daemon->config->max_connections;
    struct arrival *arrival = full ? NULL : malloc(sizeof *arrival);
    if (!arrival) {
        warn(listener, full ? "max_connections is reached" : "out of memory");
        close(fd);
        return;
    }
    atomic_fetch_add(&daemon->connections, 1);
    *arrival = (struct arrival){.task.run = arrive,
                                .daemon = daemon,
                                .loop = daemon->loops[listener->turn++ % daemon->loop_count],
                                .protocol = listener->protocol,
                                .tls = listener->tls,
                                .fd = fd};
    loop_post(arrival->loop, &arrival->task);
}

/* Out of descriptors, the port stays readable, and would spin the thread. */
static void on_error(struct evconnlistener *socket, void *context)
{
    struct listener *listener = context;
    warn(listener, strerror(errno));
    evconnlistener_disable(socket);
    timer_set(listener->resume, PAUSE_MS);
}

static void on_resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    const struct listener *listener = context;
    evconnlistener_enable(listener->socket);
}

bool listener_new(struct listener **out, struct daemon *daemon, struct event_base *base,
                  union address *address, SSL_CTX *tls, const struct protocol *protocol,
                  struct error *err)
{
    struct listener *listener = malloc(sizeof *listener);
    if (!listener)
        return FAIL_MEMORY(err);
    *listener = (struct listener){.daemon = daemon, .protocol = protocol, .tls = tls};
    char text[ADDRESS_TEXT_SIZE];
    address_format(text, address);
    socklen_t size = address_size(address);
    const unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    if (!(listener->resume = evtimer_new(base, on_resume, listener)) ||
        !(listener->socket = evconnlistener_new_bind(base, on_accept, listener, flags, SOMAXCONN,
                                                     &address->any, (int)size)) ||
        getsockname(evconnlistener_get_fd(listener->socket), &address->any, &size) != 0) {
        error_set(err, ERROR_UNAVAILABLE, "cannot listen for %s on %s: %s", protocol->name, text,
                  strerror(errno));
        listener_free(listener);
        return false;
    }
    evconnlistener_set_error_cb(listener->socket, on_error);
    address_format(text, address);
    log_info("listening for %s on %s%s", protocol->name, text, tls ? " with TLS" : "");
    if (!tls && !address_is_loopback(address))
        log_warning("%s is not encrypted: keep %s on a private network", protocol->name, text);
    *out = listener;
    return true;
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->socket)
        evconnlistener_free(listener->socket);
    if (listener->resume)
        event_free(listener->resume);
    free(listener);
}

bool listener_load_tls(SSL_CTX **out, const char *certificate, const char *key, struct error *err)
{
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    if (!tls)
        return FAIL_MEMORY(err);
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
    const bool has_certificate = SSL_CTX_use_certificate_chain_file(tls, certificate) == 1;
    if (has_certificate && SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_check_private_key(tls) == 1) {
        *out = tls;
        return true;
    }
    const unsigned long cause = ERR_get_error();
    SSL_CTX_free(tls);
    return FAIL(
        err, ERROR_INVALID, "cannot use %s for TLS: %s", has_certificate ? key : certificate,
        ERR_SYSTEM_ERROR(cause) ? strerror(ERR_GET_REASON(cause)) : ERR_reason_error_string(cause));
}
