/* The hosts that may use a port without TLS. A plain value; any thread may call. */
#ifndef DAEMON_PEERS_H
#define DAEMON_PEERS_H

#include "daemon/address.h"

enum { PEERS_MAX = 100 };

/* With none listed, as in all zeros, only loopback is allowed. */
struct peers {
    unsigned count;
    struct network {
        struct in6_addr host; /* IPv4 is mapped into IPv6 */
        unsigned bits;
    } networks[PEERS_MAX];
};

/* Reads addresses and networks, such as "10.0.0.5, 10.1.0.0/16 fd00::/8". */
bool peers_parse(struct peers *out, const char *text, struct error *err);

bool peers_allow(const struct peers *peers, const union address *address);

/* Has the kernel drop the datagrams of hosts that aren't listed, before they take any of a socket's
 * buffer. This machine's own pass. With none listed, it does nothing. */
bool peers_filter(const struct peers *peers, int fd, sa_family_t family, struct error *err);

#endif
