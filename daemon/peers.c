#include "daemon/peers.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ",; \t"

enum { V4_BITS = 32, V6_BITS = 128 };

static struct in6_addr mapped(struct in_addr v4)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), v4.s_addr}};
}

static bool parse_network(struct network *out, char *text)
{
    const char *host = strsep(&text, "/");
    struct in_addr v4;
    const bool is_v4 = inet_pton(AF_INET, host, &v4) == 1;
    if (is_v4)
        out->host = mapped(v4);
    else if (inet_pton(AF_INET6, host, &out->host) != 1)
        return false;
    const unsigned most = is_v4 ? V4_BITS : V6_BITS;
    const unsigned long bits = text ? strtoul(text, NULL, 10) : most;
    out->bits = V6_BITS - most + (unsigned)bits;
    return bits <= most && (!text || (*text && !text[strspn(text, "0123456789")]));
}

bool peers_parse(struct peers *out, const char *text, struct error *err)
{
    *out = (struct peers){0};
    for (int size; *(text += strspn(text, SEPARATORS)); text += size) {
        char word[ADDRESS_TEXT_SIZE];
        size = (int)strcspn(text, SEPARATORS);
        if (out->count == PEERS_MAX)
            return FAIL(err, ERROR_INVALID, "there are over %d: list networks instead", PEERS_MAX);
        if (snprintf(word, sizeof word, "%.*s", size, text) >= (int)sizeof word ||
            !parse_network(&out->networks[out->count++], word))
            return FAIL(err, ERROR_INVALID,
                        "\"%.*s\" is not an IP address, or a network such as 10.1.0.0/16", size,
                        text);
    }
    return true;
}

static bool contains(const struct network *network, const struct in6_addr *host)
{
    const unsigned whole = network->bits / 8, rest = network->bits % 8;
    return memcmp(&network->host, host, whole) == 0 &&
           (!rest || (network->host.s6_addr[whole] ^ host->s6_addr[whole]) >> (8 - rest) == 0);
}

bool peers_allow(const struct peers *peers, const union address *address)
{
    const struct in6_addr host =
        address->any.sa_family == AF_INET ? mapped(address->v4.sin_addr) : address->v6.sin6_addr;
    for (unsigned i = 0; i < peers->count; i++)
        if (contains(&peers->networks[i], &host))
            return true;
    return peers->count == 0 && address_is_loopback(address);
}
