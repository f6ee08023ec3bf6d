/* TLS 1.2 and up for both ends, and non-blocking sockets with or without it. Files are PEM. */
#ifndef BASE_TLS_H
#define BASE_TLS_H

#include "base/error.h"

#include <openssl/types.h>
#include <sys/socket.h>

/* NULL or "" for a file that isn't wanted. */
struct tls_files {
    const char *certificate, *key; /* one's own, with any intermediates after the certificate */
    const char *authorities;       /* who may vouch for the peer */
};

/* Release both with SSL_CTX_free(). With authorities, a server requires a certificate of each
 * client. Without, a client trusts the system's. `http2` agrees on that by ALPN. */
bool tls_server(SSL_CTX **out, struct tls_files files, bool http2, struct error *err);
bool tls_client(SSL_CTX **out, struct tls_files files, struct error *err);

/* Why OpenSSL last failed on this thread. It clears the cause. */
const char *tls_cause(void);

/* Whether what is sent to this address stays on this machine, and so needs no TLS. */
bool host_is_loopback(const struct sockaddr *address);

/* A connected socket, which one thread at a time may use. */
struct conduit {
    int fd;
    SSL *tls;          /* NULL for plain text */
    const char *cause; /* after CONDUIT_GONE */
};

/* A read must have this much room, so that OpenSSL holds no part of a record back. */
enum { CONDUIT_READ_SIZE = 16 << 10 };

/* These give a number of bytes, or one of the two values. A write that has to wait must be
 * repeated with the same bytes first, though they may have moved. */
enum { CONDUIT_AGAIN = 0, CONDUIT_GONE = -1 };
ssize_t conduit_read(struct conduit *conduit, void *data, size_t size);
ssize_t conduit_write(struct conduit *conduit, const void *data, size_t size);

/* Whether TLS has words of its own that wait for room in the socket. Reading sends them. */
bool conduit_wants_room(const struct conduit *conduit);

/* Tells the peer that no more will come. What is read afterwards is only fit to be dropped. */
void conduit_shut(struct conduit *conduit);

/* Takes one whose `fd` is negative. */
void conduit_close(struct conduit *conduit);

#endif
