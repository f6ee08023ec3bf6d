#include "daemon/server.h"
#include "daemon/backgrounds.h"

#include "base/clock.h"
#include "daemon/bearers.h"
#include "daemon/certificates.h"
#include "daemon/monitor.h"
#include "daemon/tickets.h"
#include <config.h>

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define ADDRESS_FILE "address"
#define NEW_ADDRESS_FILE "address.new"

enum { SECOND_MS = 1000 };

struct server {
    struct settings_source source;
    struct config *config; /* this thread's, with its ports filled in; the daemon has a copy */
    struct config at_start;
    struct daemon *daemon;
    struct event_base *base;
    struct event *terminate, *interrupt, *hang_up, *secondly;
    struct listener *listeners[SETTINGS_PORTS];
    struct certificates certificates;
    int folder, address_file;
    int64_t bulk_ns,
        trimmed_bulk_ns; /* CPU of the bulk workers: a second ago, and at the last trim */
};

/* A run of enrolments leaves each worker's heap some 10 MB large, which no call can use. */
static void trim_after_bulk_work(struct server *server)
{
    enum { IDLE_NS = 10000000, WORTHWHILE_NS = 200000000 };
    const int64_t ns = pool_cpu_ns(server->daemon->crew.pools[LANE_BULK]);
    if (ns - server->bulk_ns < IDLE_NS && ns - server->trimmed_bulk_ns > WORTHWHILE_NS) {
        malloc_trim(0);
        server->trimmed_bulk_ns = ns;
    }
    server->bulk_ns = ns;
}

static void each_second(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct server *server = context;
    tickets_expire(server->daemon->tickets);
    backgrounds_expire(server->daemon->backgrounds);
    bearers_review(server->daemon);
    certificates_watch(&server->certificates, server->daemon->config);
    trim_after_bulk_work(server);
    timer_set(server->secondly, SECOND_MS);
}

static void on_stop(evutil_socket_t number, short what, void *context)
{
    (void)number, (void)what;
    struct server *server = context;
    const bool again = atomic_exchange(&server->daemon->draining, true);
    const unsigned notice_ms = again ? 0 : server->config->drain_notice_ms;
    sd_notify(0, "STOPPING=1");
    if (notice_ms)
        log_info("draining: calls are taken for another %u ms", notice_ms);
    event_base_loopexit(server->base,
                        &(struct timeval){notice_ms / 1000, notice_ms % 1000 * 1000L});
}

/* All or nothing. What waits for a restart is checked too, so that the restart won't fail on it. */
static bool reload(struct server *server, struct error *err)
{
    struct config fresh, next = *server->config;
    if (!settings_read(&fresh, server->source, err))
        return false;
    config_take_live(&next, &fresh);
    if (!settings_check_ports(&fresh, err) || !settings_check_ports(&next, err) ||
        !daemon_configure(server->daemon, &next, err))
        return false;
    char names[CONFIG_NAMES_SIZE];
    const bool changed = config_name_changes(names, server->config, &next, true);
    *server->config = next;
    settings_apply_to_log(&next);
    certificates_watch(&server->certificates, &next);
    log_info("reloaded, with %s%s", changed ? "new values of " : "no setting changed", names);
    if (config_name_changes(names, &server->at_start, &fresh, false))
        log_warning("these keep their old values until a restart: %s", names);
    return true;
}

static void on_hang_up(evutil_socket_t number, short what, void *context)
{
    (void)number, (void)what;
    struct server *server = context;
    struct error err;
    if (server->daemon->draining)
        return;
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%lld", (long long)clock_monotonic_ns() / 1000);
    const bool ok = reload(server, &err);
    server->daemon->reload_failed = !ok;
    if (!ok)
        log_error("not reloaded, so the old configuration stays: %s", err.message);
    sd_notifyf(0, "READY=1\nSTATUS=%s", ok ? "" : "The last reload failed: see the log");
}

static bool watch_signals(struct server *server, struct error *err)
{
    struct event_base *base = server->base = event_base_new();
    return (base && (server->secondly = evtimer_new(base, each_second, server)) &&
            (server->terminate = evsignal_new(base, SIGTERM, on_stop, server)) &&
            (server->interrupt = evsignal_new(base, SIGINT, on_stop, server)) &&
            (server->hang_up = evsignal_new(base, SIGHUP, on_hang_up, server)) &&
            !event_add(server->hang_up, NULL) && !event_add(server->terminate, NULL) &&
            !event_add(server->interrupt, NULL)) ||
           FAIL(err, ERROR_EXHAUSTED, "cannot watch for signals: %s", strerror(errno));
}

static bool open_ports(struct server *server, struct error *err)
{
    struct config *config = server->config;
    struct port_plan plans[SETTINGS_PORTS];
    settings_plan_ports(plans, config, &server->certificates);
    for (size_t i = 0; i < SETTINGS_PORTS; i++)
        if (address_is_set(plans[i].address) &&
            !listener_new(&server->listeners[i], server->daemon, server->base, &plans[i], err))
            return false;
    return monitor_start(&server->daemon->monitor, server->daemon, config, err) &&
           daemon_configure(server->daemon, config, err);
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
    for (size_t i = 0; i < SETTINGS_PORTS; i++)
        listener_free(server->listeners[i]);
    /* From here a second signal kills the process, which loses nothing acknowledged. */
    struct event *events[] = {server->terminate, server->interrupt, server->secondly};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i])
            event_free(events[i]);
    if (server->hang_up)
        event_free(server->hang_up);
    signal(SIGHUP, SIG_IGN);
    if (server->base)
        event_base_free(server->base);
    struct monitor *monitor = server->daemon ? server->daemon->monitor : NULL;
    daemon_drain(server->daemon);
    monitor_stop(monitor);
    daemon_close(server->daemon);
    monitor_free(monitor);
    certificates_release(&server->certificates);
}

bool server_run(struct config *config, struct settings_source source, struct error *err)
{
    struct server server = {
        .source = source, .config = config, .at_start = *config, .folder = -1, .address_file = -1};
    const bool ok = watch_signals(&server, err) && settings_check_ports(config, err) &&
                    certificates_load(&server.certificates, config, err) &&
                    daemon_open(&server.daemon, config, err) && open_ports(&server, err) &&
                    certificates_publish(&server.certificates, config, err) &&
                    publish_address(&server, err);
    if (ok) {
        log_info(PACKAGE_STRING " is ready, with models %s", models_id(server.daemon->models));
        sd_notify(0, "READY=1");
        timer_set(server.secondly, SECOND_MS);
        event_base_dispatch(server.base);
        log_info("stopping, with %u calls in progress",
                 (unsigned)server.daemon->admission.channels);
    }
    stop(&server);
    return ok;
}
