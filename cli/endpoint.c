#include "cli/endpoint.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <signal.h>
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

/* Cuts the host out of `text`. */
static bool resolve(struct addrinfo **out, const char **name, char *text, struct error *err)
{
    char *host = text, *colon = strrchr(host, ':'), *end = NULL;
    const unsigned long port = colon ? strtoul(colon + 1, &end, 10) : 0;
    if (!port || port > 65535 || *end || colon == host)
        return FAIL(err, ERROR_INVALID, "\"%s\" is not HOST:PORT", text);
    *colon = '\0';
    if (*host == '[' && colon[-1] == ']') {
        host++;
        colon[-1] = '\0';
    }
    *name = host;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const int status = getaddrinfo(host, colon + 1, &hints, out);
    return !status || FAIL(err, ERROR_UNAVAILABLE, "%s: %s", host, gai_strerror(status));
}

static bool try_address(int *out, const struct addrinfo *address, struct error *err)
{
    const struct timeval patience = {.tv_sec = CONNECT_SECONDS};
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) &&
        !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) &&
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

/* ---- TLS ---- */

/* A daemon with TLS keeps a copy of its certificate in its state folder. NULL if there is none. */
static X509 *read_copy(const char *state)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/certificate", state);
    FILE *file = fopen(path, "re");
    X509 *copy = file ? PEM_read_X509(file, NULL, NULL, NULL) : NULL;
    if (file)
        fclose(file);
    return copy;
}

/* The very same certificate needs no authority, name or date. */
static int is_the_copy(X509_STORE_CTX *check, void *copy)
{
    const bool same = X509_cmp(X509_STORE_CTX_get0_cert(check), copy) == 0;
    X509_STORE_CTX_set_error(check, same ? X509_V_OK : X509_V_ERR_CERT_UNTRUSTED);
    return same;
}

static bool name_host(SSL *tls, const char *host)
{
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) ||
           (SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host));
}

static bool shake_hands(struct conduit *conduit, const char *host, X509 *copy,
                        const struct cli *cli, struct error *err)
{
    const struct tls_files files = {
        cli->tls_certificate, cli->tls_key ? cli->tls_key : cli->tls_certificate, cli->tls_ca};
    SSL_CTX *context;
    if (!tls_client(&context, files, err))
        return false;
    if (copy)
        SSL_CTX_set_cert_verify_callback(context, is_the_copy, copy);
    SSL *tls = conduit->tls = SSL_new(context);
    SSL_CTX_free(context);
    if (!tls || !SSL_set_fd(tls, conduit->fd) || !name_host(tls, host))
        return FAIL_MEMORY(err);
    signal(SIGPIPE, SIG_IGN); /* OpenSSL writes without MSG_NOSIGNAL */
    if (SSL_connect(tls) == 1)
        return true;
    const long verdict = SSL_get_verify_result(tls);
    return verdict == X509_V_OK
               ? FAIL(err, ERROR_UNAVAILABLE, "TLS failed: %s", tls_cause())
               : FAIL(err, ERROR_UNAVAILABLE, "its certificate is refused: %s (see --tls-ca)",
                      X509_verify_cert_error_string(verdict));
}

static bool secure(struct conduit *conduit, const char *host, const struct sockaddr *peer,
                   const struct cli *cli, struct error *err)
{
    X509 *copy = cli->server || cli->tls_ca ? NULL : read_copy(cli->state);
    const bool wanted =
        copy || cli->tls || cli->tls_ca || cli->tls_certificate || !host_is_loopback(peer);
    const bool ok = !wanted || shake_hands(conduit, host, copy, cli, err);
    X509_free(copy);
    return ok;
}

bool endpoint_connect(struct conduit *out, const struct endpoint *endpoint, const struct cli *cli,
                      struct error *err)
{
    struct endpoint cut = *endpoint;
    struct addrinfo *addresses = NULL;
    const char *host;
    *out = (struct conduit){.fd = -1};
    if (!resolve(&addresses, &host, cut.address, err))
        return false;
    const struct addrinfo *address = addresses;
    while (address && !try_address(&out->fd, address, err))
        address = address->ai_next;
    const bool ok = address && secure(out, host, address->ai_addr, cli, err) &&
                    (!fcntl(out->fd, F_SETFL, O_NONBLOCK) || FAIL(err, ERROR_INTERNAL, "%m"));
    freeaddrinfo(addresses);
    return ok || FAIL_WITHIN(err, "cannot reach the daemon at %s", endpoint->address);
}
