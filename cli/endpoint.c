#include "cli/endpoint.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 4096, CONNECT_SECONDS = 10 };

/* The word goes into an HTTP header, so it may hold nothing but visible ASCII. */
static bool read_word(char *out, size_t size, const char *path, const char *what, struct error *err)
{
    char *text = NULL;
    if (!text_read(&text, path, MAX_FILE_BYTES, err))
        return false;
    const char *word = text_trim(text);
    bool ok = *word && snprintf(out, size, "%s", word) < (int)size;
    for (; *word; word++)
        ok = ok && isgraph((unsigned char)*word);
    free(text);
    return ok || FAIL(err, ERROR_INVALID, "%s should hold %s and nothing else", path, what);
}

/* A running daemon keeps its address file locked. A dead one's port may be anyone's by now, and
 * must not be sent the token. */
static bool find_address(struct endpoint *out, const char *state, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/address", state);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 && errno != ENOENT)
        return FAIL_ERRNO(err, path);
    const bool running = file >= 0 && flock(file, LOCK_SH | LOCK_NB) != 0;
    if (file >= 0)
        close(file);
    if (!running)
        return FAIL(err, ERROR_UNAVAILABLE, "no daemon is running on the state folder %s", state);
    return read_word(out->address, sizeof out->address, path, "an address", err);
}

bool endpoint_find(struct endpoint *out, const struct cli *cli, struct error *err)
{
    if (cli->server)
        snprintf(out->address, sizeof out->address, "%s", cli->server);
    else if (!find_address(out, cli->state, err))
        return false;
    char path[PATH_MAX];
    if (!cli->token_file)
        snprintf(path, sizeof path, "%s/admin.token", cli->state);
    return read_word(out->token, sizeof out->token, cli->token_file ? cli->token_file : path,
                     "a token", err);
}

static bool resolve(struct addrinfo **out, const struct endpoint *endpoint, struct error *err)
{
    struct endpoint copy = *endpoint;
    char *host = copy.address, *colon = strrchr(host, ':'), *end = NULL;
    const unsigned long port = colon ? strtoul(colon + 1, &end, 10) : 0;
    if (!port || port > 65535 || *end || colon == host)
        return FAIL(err, ERROR_INVALID, "\"%s\" is not HOST:PORT", endpoint->address);
    *colon = '\0';
    if (*host == '[' && colon[-1] == ']') {
        host++;
        colon[-1] = '\0';
    }
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const int status = getaddrinfo(host, colon + 1, &hints, out);
    return !status || FAIL(err, ERROR_UNAVAILABLE, "%s: %s", host, gai_strerror(status));
}

static bool try_address(int *out, const struct addrinfo *address, struct error *err)
{
    const struct timeval patience = {.tv_sec = CONNECT_SECONDS};
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) &&
        !setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) &&
        !connect(fd, address->ai_addr, address->ai_addrlen)) {
        *out = fd;
        return true;
    }
    error_set(err, ERROR_UNAVAILABLE, "%s", strerror(errno == EINPROGRESS ? ETIMEDOUT : errno));
    if (fd >= 0)
        close(fd);
    return false;
}

bool endpoint_connect(int *out, const struct endpoint *endpoint, struct error *err)
{
    struct addrinfo *addresses = NULL;
    if (!resolve(&addresses, endpoint, err))
        return false;
    bool ok = false;
    for (const struct addrinfo *address = addresses; address && !ok; address = address->ai_next)
        ok = try_address(out, address, err);
    freeaddrinfo(addresses);
    return ok || FAIL_WITHIN(err, "cannot reach the daemon at %s", endpoint->address);
}
