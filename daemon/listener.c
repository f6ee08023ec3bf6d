#include "daemon/listener.h"

#include "base/clock.h"
#include "base/log.h"

#include <errno.h>
#include <event2/listener.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PAUSE_MS = 2,
    WARNING_INTERVAL_MS = 10000,
    SPARE_DESCRIPTORS = 320,
    MAX_DISPLACING = 16, /* connections past the limit, on their way to take others' places */
};

struct listener {
    struct daemon *daemon;
    struct port_plan plan;
    struct evconnlistener *socket;
    struct event *resume;
    unsigned turn;
    int64_t quiet_until_ms;
};

/* A connection on its way to a loop. It may outlive the listener. */
struct arrival {
    struct task task;
    struct daemon *daemon;
    const struct protocol *protocol;
    SSL_CTX *tls;
    int fd;          /* negative if it only makes room, for one that can't be accepted yet */
    bool needs_room; /* so it goes from loop to loop until one has made some */
    unsigned turn, loops_tried;
};

/* A quarter of the descriptors stay free for RTP, and some more for the store and the monitor. */
static unsigned connection_limit(const struct config *config)
{
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    const rlim_t quarter = files.rlim_cur / 4;
    const rlim_t share =
        2 * quarter > SPARE_DESCRIPTORS ? 3 * quarter - SPARE_DESCRIPTORS : quarter;
    return share < config->max_connections ? (unsigned)share : config->max_connections;
}

static struct loop *loop_of(const struct arrival *arrival)
{
    return arrival->daemon->loops[arrival->turn % arrival->daemon->loop_count];
}

static void arrive(struct task *task)
{
    struct arrival *arrival = OWNER(task, struct arrival, task);
    struct daemon *daemon = arrival->daemon;
    const bool stopping = loop_is_stopping(loop_of(arrival));
    const bool welcome = !stopping && (!arrival->needs_room || link_make_room());
    if (!welcome && !stopping && ++arrival->loops_tried < daemon->loop_count) {
        arrival->turn++;
        loop_post(loop_of(arrival), task);
        return;
    }
    if (arrival->fd < 0) {
        const unsigned limit = connection_limit(daemon->config);
        while (atomic_load(&daemon->connections) > limit && link_make_room())
            continue;
    } else if (welcome) {
        link_open(daemon, loop_of(arrival), arrival->fd, arrival->tls, arrival->protocol);
    } else {
        close(arrival->fd);
        atomic_fetch_sub(&daemon->connections, 1);
    }
    SSL_CTX_free(arrival->tls);
    free(arrival);
}

static SSL_CTX *tls_of(const struct port_plan *plan)
{
    return plan->tls ? *plan->tls : NULL;
}

static bool send_to_loop(struct listener *listener, int fd, bool needs_room)
{
    struct arrival *arrival = malloc(sizeof *arrival);
    if (!arrival)
        return false;
    *arrival = (struct arrival){.task.run = arrive,
                                .daemon = listener->daemon,
                                .protocol = listener->plan.protocol,
                                .tls = tls_of(&listener->plan),
                                .fd = fd,
                                .needs_room = needs_room,
                                .turn = listener->turn++};
    if (arrival->tls)
        SSL_CTX_up_ref(arrival->tls);
    if (fd >= 0)
        atomic_fetch_add(&listener->daemon->connections, 1);
    loop_post(loop_of(arrival), &arrival->task);
    return true;
}

static void warn(struct listener *listener, const char *trouble, const char *cause)
{
    const int64_t now = clock_monotonic_ms();
    if (now < listener->quiet_until_ms)
        return;
    listener->quiet_until_ms = now + WARNING_INTERVAL_MS;
    log_warning("%s: %s: %s", listener->plan.protocol->name, trouble, cause);
}

static void take_a_break(struct listener *listener)
{
    evconnlistener_disable(listener->socket);
    timer_set(listener->resume, PAUSE_MS);
}

static void on_accept(struct evconnlistener *socket, evutil_socket_t fd, struct sockaddr *from,
                      int from_size, void *context)
{
    (void)socket;
    struct listener *listener = context;
    const struct port_plan *plan = &listener->plan;
    union address peer = {0};
    memcpy(&peer, from, (size_t)from_size);
    if (!tls_of(plan) &&
        !(plan->peers ? peers_allow(plan->peers, &peer) : address_is_loopback(&peer))) {
        char text[ADDRESS_TEXT_SIZE];
        address_format(text, &peer);
        warn(listener, "refused a peer that is not on the list", text);
        close(fd);
        return;
    }
    const unsigned open = atomic_load(&listener->daemon->connections);
    const unsigned limit = connection_limit(listener->daemon->config);
    if (open >= limit)
        warn(listener, "closing idle connections, or else new ones",
             limit < listener->daemon->config->max_connections ? "file descriptors are short"
                                                               : "max_connections is reached");
    if (open >= limit + MAX_DISPLACING)
        take_a_break(listener);
    if (!send_to_loop(listener, fd, open >= limit))
        close(fd);
}

/* Out of descriptors, the port stays readable, and would spin the thread. */
static void on_error(struct evconnlistener *socket, void *context)
{
    const int cause = errno;
    /* The last descriptor has gone to a newcomer, who must not be thrown out for nobody. */
    if (!poll(&(struct pollfd){evconnlistener_get_fd(socket), POLLIN, 0}, 1, 0))
        return;
    warn(context, "cannot accept connections", strerror(cause));
    take_a_break(context);
    if (cause == EMFILE || cause == ENFILE)
        send_to_loop(context, -1, true);
}

static void on_resume(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    const struct listener *listener = context;
    evconnlistener_enable(listener->socket);
}

bool listener_check(const struct port_plan *plan, struct error *err)
{
    if (tls_of(plan) || address_is_loopback(plan->address) || (plan->peers && plan->peers->count))
        return true;
    char text[ADDRESS_TEXT_SIZE];
    address_format(text, plan->address);
    return FAIL(err, ERROR_INVALID, "%s on %s would be plain text off loopback: set %s",
                plan->protocol->name, text, plan->remedy);
}

bool listener_bind(struct evconnlistener **out, struct event_base *base, union address *address,
                   const char *purpose, bool tls, struct error *err)
{
    char text[ADDRESS_TEXT_SIZE];
    address_format(text, address);
    socklen_t size = address_size(address);
    const unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    *out = evconnlistener_new_bind(base, NULL, NULL, flags, SOMAXCONN, &address->any, (int)size);
    if (!*out)
        return FAIL(err, ERROR_UNAVAILABLE, "cannot listen for %s on %s: %s", purpose, text,
                    strerror(errno));
    getsockname(evconnlistener_get_fd(*out), &address->any, &size);
    address_format(text, address);
    log_info("listening for %s on %s%s", purpose, text, tls ? " with TLS" : "");
    return true;
}

bool listener_new(struct listener **out, struct daemon *daemon, struct event_base *base,
                  const struct port_plan *plan, struct error *err)
{
    if (!listener_check(plan, err))
        return false;
    struct listener *listener = malloc(sizeof *listener);
    if (!listener)
        return FAIL_MEMORY(err);
    *listener = (struct listener){.daemon = daemon, .plan = *plan};
    if (!((listener->resume = evtimer_new(base, on_resume, listener)) || FAIL_MEMORY(err)) ||
        !listener_bind(&listener->socket, base, plan->address, plan->protocol->name, tls_of(plan),
                       err)) {
        listener_free(listener);
        return false;
    }
    evconnlistener_set_cb(listener->socket, on_accept, listener);
    evconnlistener_set_error_cb(listener->socket, on_error);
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
