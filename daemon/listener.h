/* A TCP port. It accepts on the main thread, and deals connections to the loops in turn. */
#ifndef DAEMON_LISTENER_H
#define DAEMON_LISTENER_H

#include "daemon/link.h"

struct listener;

/* Binds `*address`, and fills in its port if that was zero. `tls` may be NULL, and must outlive
 * the loops. */
bool listener_new(struct listener **out, struct daemon *daemon, struct event_base *base,
                  union address *address, SSL_CTX *tls, const struct protocol *protocol,
                  struct error *err);
void listener_free(struct listener *listener);

/* Reads a certificate chain and its key, both PEM. Release the result with SSL_CTX_free(). */
bool listener_load_tls(SSL_CTX **out, const char *certificate, const char *key, struct error *err);

#endif
