/* One accepted TCP connection, with or without TLS, and the protocol spoken on it. Only its loop's
 * thread may call. A protocol's callbacks never run inside one of these functions.
 *
 * This is not a bufferevent, which allocates for every read and takes 4 KB at a time. */
#ifndef DAEMON_LINK_H
#define DAEMON_LINK_H

#include "daemon/daemon.h"

#include <openssl/types.h>

struct link;

struct protocol {
    const char *name;
    /* Returns the state that the others get, or NULL if out of memory. */
    void *(*open)(struct link *link, struct daemon *daemon, struct loop *loop);
    /* After an error from either of these two, the link sends what it has, and closes. */
    bool (*receive)(void *state, const uint8_t *data, size_t size, struct error *err);
    /* Optional. Runs before output is written: after `receive`, link_wake() or a wait for room. */
    bool (*flush)(void *state, struct error *err);
    /* Optional. The daemon is stopping: finish what is in progress, then close. */
    void (*drain)(void *state);
    /* The link is gone. Free the state. */
    void (*close)(void *state);
    /* Optional. Roughly the memory that the peer has made the state hold. Without it, a stranger is
     * taken to hold all that it has sent. */
    size_t (*weigh)(const void *state);
};

/* Takes over the socket, and its place in `daemon->connections`. `tls` may be NULL. */
void link_open(struct daemon *daemon, struct loop *loop, int fd, SSL_CTX *tls,
               const struct protocol *protocol);

/* Closes the link that this loop needs least. False if all of them are carrying calls. */
bool link_make_room(void);

void link_send(struct link *link, const void *data, size_t size);

/* Whether the peer has left so much unread that no more should be sent. Reading waits too. */
bool link_is_full(const struct link *link);

void link_wake(struct link *link);
void link_pause(struct link *link, bool paused);

/* From `receive`: nothing that comes in the next `ms` is urgent. The link is next read at a tick
 * after that, which costs far less than a wake-up for each packet. */
void link_doze(struct link *link, int64_t ms);

/* A new link is dropped after `handshake_ms`, unless the protocol calls one of these two: a call is
 * in progress, or none is. A link that rests for `idle_ms` is dropped too. */
void link_establish(struct link *link);
void link_rest(struct link *link);

/* The peer has shown a token or a ticket, and is no longer among the first to go. */
void link_trust(struct link *link);

/* Sends what is queued, then closes. No more is received. */
void link_close(struct link *link);

#endif
