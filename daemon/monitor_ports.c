#include "daemon/monitor_ports.h"

#include "base/clock.h"
#include "daemon/listener.h"
#include "daemon/monitor.h"
#include <config.h>

#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 256, MAX_HEADER_BYTES = 8 << 10, IDLE_SECONDS = 10, HTTP_FORBIDDEN = 403 };

#define TEXT "text/plain; charset=utf-8"

struct monitor_ports {
    struct daemon *daemon;
    struct evhttp *http;
    struct evconnlistener *web, *agent;               /* `http` owns the first */
    struct bufferevent *connections[MAX_CONNECTIONS]; /* a ring of the latest, open or not */
    size_t accepted;
};

static bool is_allowed(const struct monitor_ports *ports, const struct sockaddr *peer)
{
    return peer && peers_allow(&ports->daemon->config->monitor_peers, (const union address *)peer);
}

/* ---- Pages ---- */

/* Each writes a body, and returns the HTTP status. */
typedef int page_writer(struct evbuffer *out, const struct reading *reading,
                        const struct daemon *daemon);

static int write_page(struct evbuffer *out, const struct reading *reading,
                      const struct daemon *daemon)
{
    (void)reading, (void)daemon;
    evbuffer_add_reference(out, status_page, strlen((const char *)status_page), NULL, NULL);
    return HTTP_OK;
}

static int append(const char *data, size_t size, void *out)
{
    return evbuffer_add(out, data, size);
}

static int write_json(struct evbuffer *out, const struct reading *reading,
                      const struct daemon *daemon)
{
    json_t *json =
        json_pack("{s:s, s:s, s:I, s:i, s:i, s:o, s:o}", "state", reading_state(reading), "version",
                  PACKAGE_VERSION, "uptime_seconds",
                  (json_int_t)(clock_monotonic_ms() - daemon->started_ms) / 1000, "channels_in_use",
                  reading->channels, "channel_limit", daemon->config->max_channels, "figures",
                  reading_figures(reading, daemon), "history", monitor_history(daemon->monitor));
    const bool ok =
        json && !json_dump_callback(json, append, out, JSON_COMPACT | JSON_REAL_PRECISION(9));
    json_decref(json);
    return ok ? HTTP_OK : HTTP_INTERNAL;
}

static int write_metrics(struct evbuffer *out, const struct reading *reading,
                         const struct daemon *daemon)
{
    reading_write_metrics(out, reading, daemon);
    return HTTP_OK;
}

static int write_liveness(struct evbuffer *out, const struct reading *reading,
                          const struct daemon *daemon)
{
    (void)daemon;
    evbuffer_add_printf(out, "%s\n", reading_state(reading));
    return reading->alive ? HTTP_OK : HTTP_SERVUNAVAIL;
}

/* A full daemon stays ready. Taking it out would only pass its load to the next one. */
static int write_readiness(struct evbuffer *out, const struct reading *reading,
                           const struct daemon *daemon)
{
    const int status = write_liveness(out, reading, daemon);
    return reading->draining || reading->cut_off ? HTTP_SERVUNAVAIL : status;
}

static const struct page {
    const char *path, *type;
    page_writer *write;
} pages[] = {
    {"/", "text/html; charset=utf-8", write_page},
    {"/status.json", "application/json", write_json},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics},
    {"/livez", TEXT, write_liveness},
    {"/readyz", TEXT, write_readiness},
};

static const struct page *find_page(const char *path)
{
    for (size_t i = 0; path && i < COUNT(pages); i++)
        if (!strcmp(path, pages[i].path))
            return &pages[i];
    return NULL;
}

/* ---- HTTP ---- */

static void on_request(struct evhttp_request *request, void *context)
{
    const struct monitor_ports *ports = context;
    const struct page *page =
        find_page(evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)));
    if (!is_allowed(ports, evhttp_connection_get_addr(evhttp_request_get_connection(request)))) {
        evhttp_send_error(request, HTTP_FORBIDDEN, "Not in monitor_peers");
        return;
    }
    if (!page) {
        evhttp_send_error(request, HTTP_NOTFOUND, NULL);
        return;
    }
    struct reading reading;
    monitor_read(ports->daemon->monitor, &reading);
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    const int status = page->write(body, &reading, ports->daemon);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", page->type);
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Content-Security-Policy",
                      "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
                      "img-src data:; connect-src 'self'");
    /* One request a connection, so that no client can queue replies that it never reads. */
    evhttp_add_header(headers, "Connection", "close");
    evhttp_send_reply(request, status, NULL, NULL);
}

/* libevent 2.1 sets no limit on connections, so each new one times out the oldest. */
static struct bufferevent *on_connection(struct event_base *base, void *context)
{
    struct monitor_ports *ports = context;
    struct bufferevent **slot = &ports->connections[ports->accepted++ % MAX_CONNECTIONS];
    if (*slot) {
        bufferevent_trigger_event(*slot, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
        bufferevent_decref(*slot);
    }
    if ((*slot = bufferevent_socket_new(base, -1, 0))) {
        bufferevent_setwatermark(*slot, EV_READ, 0, 2 * MAX_HEADER_BYTES);
        bufferevent_incref(*slot);
    }
    return *slot;
}

static bool serve_http(struct monitor_ports *ports, struct event_base *base, struct error *err)
{
    if (!(ports->http = evhttp_new(base)) || !evhttp_bind_listener(ports->http, ports->web)) {
        evconnlistener_free(ports->web);
        return FAIL_MEMORY(err);
    }
    evhttp_set_allowed_methods(ports->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(ports->http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(ports->http, 0);
    evhttp_set_timeout(ports->http, IDLE_SECONDS);
    evhttp_set_bevcb(ports->http, on_connection, ports);
    evhttp_set_gencb(ports->http, on_request, ports);
    return true;
}

/* ---- HAProxy's agent check ---- */

/* The weight is the share of capacity that is free. It is never zero, so that when every daemon is
 * full, a client hears RESOURCE_EXHAUSTED and when to retry, and not the proxy's own error. */
static void on_agent(struct evconnlistener *socket, evutil_socket_t fd, struct sockaddr *peer,
                     int peer_size, void *context)
{
    (void)socket, (void)peer_size;
    const struct monitor_ports *ports = context;
    struct reading reading;
    monitor_read(ports->daemon->monitor, &reading);
    const unsigned percent = reading.headroom ? 100 * reading.headroom / reading.capacity : 0;
    if (is_allowed(ports, peer))
        dprintf(fd, "%s %s %u%%\n", reading.alive && !reading.cut_off ? "up" : "down",
                reading.draining ? "drain" : "ready", percent ? percent : 1);
    close(fd);
}

/* ---- Ports ---- */

static void on_error(struct evconnlistener *socket, void *context)
{
    (void)context;
    evconnlistener_disable(socket);
}

void monitor_ports_resume(struct monitor_ports *ports)
{
    if (ports->web)
        evconnlistener_enable(ports->web);
    if (ports->agent)
        evconnlistener_enable(ports->agent);
}

static bool listen_on(struct evconnlistener **out, struct event_base *base, union address *address,
                      const char *purpose, struct error *err)
{
    if (!address_is_set(address))
        return true;
    if (!listener_bind(out, base, address, purpose, false, err))
        return false;
    evconnlistener_set_error_cb(*out, on_error);
    return true;
}

bool monitor_ports_open(struct monitor_ports **out, struct daemon *daemon, struct config *config,
                        struct event_base *base, struct error *err)
{
    struct monitor_ports *ports = *out = calloc(1, sizeof *ports);
    if (!ports)
        return FAIL_MEMORY(err);
    ports->daemon = daemon;
    if (!listen_on(&ports->web, base, &config->monitor_listen, "HTTP", err) ||
        (ports->web && !serve_http(ports, base, err)) ||
        !listen_on(&ports->agent, base, &config->agent_listen, "agent checks", err))
        return false;
    if (ports->agent)
        evconnlistener_set_cb(ports->agent, on_agent, ports);
    return true;
}

void monitor_ports_close(struct monitor_ports *ports)
{
    if (!ports)
        return;
    if (ports->http)
        evhttp_free(ports->http);
    for (size_t i = 0; i < MAX_CONNECTIONS && ports->connections[i]; i++)
        bufferevent_decref(ports->connections[i]);
    if (ports->agent)
        evconnlistener_free(ports->agent);
    free(ports);
}
