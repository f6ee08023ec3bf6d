/* Socket addresses as people write them. Any thread may call. */
#ifndef DAEMON_ADDRESS_H
#define DAEMON_ADDRESS_H

#include "base/error.h"

#include <netinet/in.h>

enum { ADDRESS_TEXT_SIZE = 80 };

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Reads "HOST:PORT" or "[IPv6]:PORT". It may look a name up, so no loop may call it. */
bool address_resolve(union address *out, const char *text, struct error *err);

/* Reads an IP address with or without a port, which is then zero. It never blocks. */
bool address_parse(union address *out, const char *text, struct error *err);

void address_format(char text[ADDRESS_TEXT_SIZE], const union address *address);

/* All zeros is no address. */
bool address_is_set(const union address *address);

socklen_t address_size(const union address *address);
unsigned address_port(const union address *address);
void address_set_port(union address *address, unsigned port);
bool address_same_host(const union address *a, const union address *b);
bool address_is_loopback(const union address *address);
bool address_is_wildcard(const union address *address);

/* Turns the wildcard into loopback, where a client on this machine can reach it. */
void address_make_reachable(union address *address);

#endif
