/* The HTTP request that opens a WebSocket, and its answers: RFC 6455, 4.2. */
#ifndef CHANNELS_UPGRADE_H
#define CHANNELS_UPGRADE_H

#include "base/bytes.h"
#include "base/error.h"

enum { UPGRADE_MAX_REQUEST = 8192, UPGRADE_REPLY_SIZE = 640 };

/* It points into the request. */
struct upgrade {
    char *target;
    const char *key;
    const char *subprotocols[4]; /* one for each such header */
};

/* Cuts up a request that ends with its blank line and a NUL. */
bool upgrade_parse(struct upgrade *out, char *request, struct error *err);

bool upgrade_offers(const struct upgrade *upgrade, const char *subprotocol);

/* `subprotocol` may be NULL. No extension is agreed to, so a client that offers deflate goes on
 * without it. */
void upgrade_accept(char reply[UPGRADE_REPLY_SIZE], const struct upgrade *upgrade,
                    const char *subprotocol);
void upgrade_refuse(char reply[UPGRADE_REPLY_SIZE], const struct error *err);

#endif
