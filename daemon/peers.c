#include "daemon/peers.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stddef.h>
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

/* ---- The same in classic BPF ---- */

enum { WORDS = 4, STEPS_PER_WORD = 3, NETWORK_STEPS = WORDS * STEPS_PER_WORD + 1 };

/* Writes "if the source is in the network, accept", and returns the end. */
static struct sock_filter *compile(struct sock_filter *step, const struct network *network, bool v4)
{
    const unsigned first = v4 ? WORDS - 1 : 0, end = (network->bits + 31) / 32;
    const unsigned source = v4 ? offsetof(struct ip, ip_src) : offsetof(struct ip6_hdr, ip6_src);
    const struct in6_addr as_v4 = mapped((struct in_addr){network->host.s6_addr32[WORDS - 1]});
    if (v4 && !contains(network, &as_v4))
        return step;
    for (unsigned word = first; word < end; word++) {
        const unsigned bits = network->bits - 32 * word;
        const uint32_t mask = bits < 32 ? ~(UINT32_MAX >> bits) : UINT32_MAX;
        const uint8_t to_next = (uint8_t)((end - word - 1) * STEPS_PER_WORD + 1);
        *step++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                                               SKF_NET_OFF + source + 4 * (word - first));
        *step++ = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND, mask);
        *step++ = (struct sock_filter)BPF_JUMP(
            BPF_JMP | BPF_JEQ, ntohl(network->host.s6_addr32[word]) & mask, 0, to_next);
    }
    *step++ = (struct sock_filter)BPF_STMT(BPF_RET, UINT32_MAX);
    return step;
}

bool peers_filter(const struct peers *peers, int fd, sa_family_t family, struct error *err)
{
    if (peers->count == 0)
        return true;
    const bool v4 = family == AF_INET;
    const struct network own = {
        v4 ? mapped((struct in_addr){htonl(INADDR_LOOPBACK)}) : in6addr_loopback, V6_BITS};
    struct sock_filter steps[(PEERS_MAX + 1) * NETWORK_STEPS + 1];
    struct sock_filter *end = compile(steps, &own, v4);
    for (unsigned i = 0; i < peers->count; i++)
        end = compile(end, &peers->networks[i], v4);
    *end++ = (struct sock_filter)BPF_STMT(BPF_RET, 0);
    const struct sock_fprog program = {(unsigned short)(end - steps), steps};
    return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0 ||
           FAIL(err, ERROR_EXHAUSTED, "cannot filter a port by its peers: %m");
}
