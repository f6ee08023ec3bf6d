#include "daemon/address.h"

#include "base/tls.h"

#include <arpa/inet.h>
#include <event2/util.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_v6(const union address *address)
{
    return address->any.sa_family == AF_INET6;
}

bool address_resolve(union address *out, const char *text, struct error *err)
{
    char host[256], port[6];
    int end = 0;
    if ((sscanf(text, "[%255[^]]]:%5[0-9]%n", host, port, &end) != 2 &&
         sscanf(text, "%255[^:]:%5[0-9]%n", host, port, &end) != 2) ||
        text[end] || strtol(port, NULL, 10) > UINT16_MAX)
        return FAIL(err, ERROR_INVALID, "\"%s\" is not HOST:PORT, such as 127.0.0.1:7330", text);
    struct addrinfo *found;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    const int failure = getaddrinfo(host, port, &hints, &found);
    if (failure)
        return FAIL(err, ERROR_INVALID, "%s: %s", host, gai_strerror(failure));
    memset(out, 0, sizeof *out);
    memcpy(out, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool address_parse(union address *out, const char *text, struct error *err)
{
    int size = sizeof *out;
    memset(out, 0, sizeof *out);
    return evutil_parse_sockaddr_port(text, &out->any, &size) == 0 ||
           FAIL(err, ERROR_INVALID, "\"%s\" is not an IP address, with or without a port", text);
}

void address_format(char text[ADDRESS_TEXT_SIZE], const union address *address)
{
    char host[INET6_ADDRSTRLEN];
    const void *raw = is_v6(address) ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr;
    inet_ntop(address->any.sa_family, raw, host, sizeof host);
    snprintf(text, ADDRESS_TEXT_SIZE, is_v6(address) ? "[%s]:%u" : "%s:%u", host,
             address_port(address));
}

bool address_is_set(const union address *address)
{
    return address->any.sa_family != AF_UNSPEC;
}

socklen_t address_size(const union address *address)
{
    return is_v6(address) ? sizeof address->v6 : sizeof address->v4;
}

unsigned address_port(const union address *address)
{
    return ntohs(is_v6(address) ? address->v6.sin6_port : address->v4.sin_port);
}

void address_set_port(union address *address, unsigned port)
{
    *(is_v6(address) ? &address->v6.sin6_port : &address->v4.sin_port) = htons((uint16_t)port);
}

bool address_same_host(const union address *a, const union address *b)
{
    return a->any.sa_family == b->any.sa_family &&
           (is_v6(a) ? IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr)
                     : a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr);
}

bool address_is_loopback(const union address *address)
{
    return host_is_loopback(&address->any);
}

bool address_is_wildcard(const union address *address)
{
    return is_v6(address) ? IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr)
                          : address->v4.sin_addr.s_addr == htonl(INADDR_ANY);
}

void address_make_reachable(union address *address)
{
    if (!address_is_wildcard(address))
        return;
    if (is_v6(address))
        address->v6.sin6_addr = in6addr_loopback;
    else
        address->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
}
