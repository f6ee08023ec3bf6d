/* A TCP port. It accepts on the main thread, and deals connections to the loops in turn. */
#ifndef DAEMON_LISTENER_H
#define DAEMON_LISTENER_H

#include "daemon/link.h"

struct listener;
struct evconnlistener;

/* Its TLS and its peers must outlive the listener, and may change on the main thread. */
struct port_plan {
    const struct protocol *protocol;
    union address *address; /* a port of zero is filled in */
    SSL_CTX *const *tls;    /* NULL, or pointing to NULL, for plain text */
    /* Who may connect in plain text. NULL if nobody off loopback ever may. */
    const struct peers *peers;
    const char *remedy; /* the settings that would open it beyond loopback */
};

/* Whether the port is safe to open. It binds nothing. */
bool listener_check(const struct port_plan *plan, struct error *err);

bool listener_new(struct listener **out, struct daemon *daemon, struct event_base *base,
                  const struct port_plan *plan, struct error *err);
void listener_free(struct listener *listener);

/* A bare socket, which accepts once it has a callback. A port of zero is filled in. */
bool listener_bind(struct evconnlistener **out, struct event_base *base, union address *address,
                   const char *purpose, bool tls, struct error *err);

#endif
