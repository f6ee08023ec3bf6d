#include "daemon/server.h"

#include "daemon/certificates.h"
#include "daemon/leg_rtp.h"
#include "daemon/listener.h"
#include "daemon/rpc.h"
#include "daemon/steps.h"
#include "daemon/tickets.h"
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

enum { SECOND_MS = 1000, MAX_LISTENERS = 4 };

struct server {
    struct config *config;
    struct daemon *daemon;
    struct event_base *base;
    struct event *terminate, *interrupt, *secondly;
    struct listener *listeners[MAX_LISTENERS];
    struct certificates certificates;
    int folder, address_file;
};

static void each_second(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct server *server = context;
    tickets_expire(server->daemon->tickets);
    steps_expire(server->daemon->steps);
    certificates_watch(&server->certificates, server->daemon->config);
    timer_set(server->secondly, SECOND_MS);
}

static void on_signal(evutil_socket_t number, short what, void *base)
{
    (void)number, (void)what;
    event_base_loopbreak(base);
}

static bool watch_signals(struct server *server, struct error *err)
{
    struct event_base *base = server->base = event_base_new();
    return (base && (server->secondly = evtimer_new(base, each_second, server)) &&
            (server->terminate = evsignal_new(base, SIGTERM, on_signal, base)) &&
            (server->interrupt = evsignal_new(base, SIGINT, on_signal, base)) &&
            !event_add(server->terminate, NULL) && !event_add(server->interrupt, NULL)) ||
           FAIL(err, ERROR_EXHAUSTED, "cannot watch for signals: %s", strerror(errno));
}

static bool open_ports(struct server *server, struct error *err)
{
    struct config *config = server->config;
    const struct peers *peers = &config->allowed_peers;
    const struct port_plan plans[MAX_LISTENERS] = {
        {&grpc_protocol, &config->listen, &server->certificates.grpc, NULL,
         "tls_certificate and tls_key, with grpc_tls on"},
        {&audiosocket_protocol, &config->audiosocket_listen, NULL, peers, "allowed_peers"},
        {&fastagi_protocol, &config->fastagi_listen, NULL, peers, "allowed_peers"},
        {&websocket_protocol, &config->websocket_listen, &server->certificates.web, peers,
         "tls_certificate and tls_key, or allowed_peers"},
    };
    for (size_t i = 0; i < MAX_LISTENERS; i++)
        if (address_is_set(plans[i].address) &&
            !listener_new(&server->listeners[i], server->daemon, server->base, &plans[i], err))
            return false;
    return !address_is_set(&config->rtp_listen) || rtp_check_address(config, err);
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
    for (size_t i = 0; i < MAX_LISTENERS; i++)
        listener_free(server->listeners[i]);
    /* From here a second signal kills the process, which loses nothing acknowledged. */
    struct event *events[] = {server->terminate, server->interrupt, server->secondly};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i])
            event_free(events[i]);
    if (server->base)
        event_base_free(server->base);
    daemon_drain(server->daemon);
    daemon_close(server->daemon);
    certificates_release(&server->certificates);
}

bool server_run(struct config *config, struct error *err)
{
    struct server server = {.config = config, .folder = -1, .address_file = -1};
    const bool ok =
        watch_signals(&server, err) && certificates_load(&server.certificates, config, err) &&
        daemon_open(&server.daemon, config, err) && open_ports(&server, err) &&
        certificates_publish(&server.certificates, config, err) && publish_address(&server, err);
    if (ok) {
        log_info(PACKAGE_STRING " is ready, with models %s", models_id(server.daemon->models));
        timer_set(server.secondly, SECOND_MS);
        event_base_dispatch(server.base);
        log_info("stopping, with %u calls in progress", atomic_load(&server.daemon->channels));
    }
    stop(&server);
    return ok;
}
