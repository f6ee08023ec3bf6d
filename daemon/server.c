#include "daemon/server.h"

#include "base/clock.h"
#include "daemon/listener.h"
#include "daemon/rpc.h"
#include <config.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define ADDRESS_FILE "address"
#define NEW_ADDRESS_FILE "address.new"

enum { HOUR_MS = 3600 * 1000 };

struct server {
    struct config *config;
    struct daemon *daemon;
    struct event_base *base;
    struct event *terminate, *interrupt, *hourly;
    struct listener *grpc;
    int folder, address_file;
};

static bool expire_drafts(struct store_tx *tx, void *context, struct error *err)
{
    const struct config *config = context;
    return store_expire_drafts(tx, clock_unix_ms() - 24LL * HOUR_MS * config->enrolment_days, err);
}

static void keep_house(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct server *server = context;
    struct error err;
    if (!store_write_wait(server->daemon->crew.store, expire_drafts, server->config, &err))
        log_error("cannot forget old unfinished enrolments: %s", err.message);
    timer_set(server->hourly, HOUR_MS);
}

static void on_signal(evutil_socket_t number, short what, void *base)
{
    (void)number, (void)what;
    event_base_loopbreak(base);
}

static bool watch_signals(struct server *server, struct error *err)
{
    struct event_base *base = server->base = event_base_new();
    return (base && (server->hourly = evtimer_new(base, keep_house, server)) &&
            (server->terminate = evsignal_new(base, SIGTERM, on_signal, base)) &&
            (server->interrupt = evsignal_new(base, SIGINT, on_signal, base)) &&
            !event_add(server->terminate, NULL) && !event_add(server->interrupt, NULL)) ||
           FAIL(err, ERROR_EXHAUSTED, "cannot watch for signals: %s", strerror(errno));
}

/* The lock lasts as long as the process, which tells clients a live address from a stale one. */
static bool publish_address(struct server *server, struct error *err)
{
    union address address = server->config->listen;
    char text[ADDRESS_TEXT_SIZE];
    address_make_reachable(&address);
    address_format(text, &address);
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    return ((server->folder = open(server->config->state, O_DIRECTORY | O_CLOEXEC)) >= 0 &&
            (server->address_file = openat(server->folder, NEW_ADDRESS_FILE, flags, 0600)) >= 0 &&
            !flock(server->address_file, LOCK_EX) &&
            dprintf(server->address_file, "%s\n", text) > 0 &&
            !renameat(server->folder, NEW_ADDRESS_FILE, server->folder, ADDRESS_FILE)) ||
           FAIL(err, ERROR_INTERNAL, "cannot write %s/" ADDRESS_FILE ": %s", server->config->state,
                strerror(errno));
}

static void stop(struct server *server)
{
    if (server->folder >= 0) {
        unlinkat(server->folder, ADDRESS_FILE, 0);
        close(server->folder);
    }
    if (server->address_file >= 0)
        close(server->address_file);
    listener_free(server->grpc);
    /* From here a second signal kills the process, which loses nothing acknowledged. */
    struct event *events[] = {server->terminate, server->interrupt, server->hourly};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i])
            event_free(events[i]);
    if (server->base)
        event_base_free(server->base);
    daemon_drain(server->daemon);
    daemon_close(server->daemon);
}

bool server_run(struct config *config, struct error *err)
{
    struct server server = {.config = config, .folder = -1, .address_file = -1};
    const bool ok = watch_signals(&server, err) && daemon_open(&server.daemon, config, err) &&
                    listener_new(&server.grpc, server.daemon, server.base, &config->listen, NULL,
                                 &grpc_protocol, err) &&
                    publish_address(&server, err);
    if (ok) {
        log_info(PACKAGE_STRING " is ready, with models %s", models_id(server.daemon->models));
        timer_set(server.hourly, 0);
        event_base_dispatch(server.base);
        log_info("stopping, with %u calls in progress", atomic_load(&server.daemon->channels));
    }
    stop(&server);
    return ok;
}
