#include "base/tls.h"

#include <errno.h>
#include <netinet/in.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>
#include <unistd.h>

static const uint8_t http2_name[] = {2, 'h', '2'};

const char *tls_cause(void)
{
    const unsigned long cause = ERR_peek_error();
    const char *text =
        ERR_SYSTEM_ERROR(cause) ? strerror(ERR_GET_REASON(cause)) : ERR_reason_error_string(cause);
    ERR_clear_error();
    return text ? text : "the connection was closed";
}

static bool is_named(const char *path)
{
    return path && *path;
}

static bool unusable(const char *path, const char *what, struct error *err)
{
    return FAIL(err, ERROR_INVALID, "cannot use %s as %s for TLS: %s", path, what, tls_cause());
}

static bool load_files(SSL_CTX *tls, struct tls_files files, struct error *err)
{
    /* Without a pass-phrase to try, OpenSSL would wait for one at the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(tls, "");
    if (is_named(files.authorities) && !SSL_CTX_load_verify_file(tls, files.authorities))
        return unusable(files.authorities, "a PEM file of authorities", err);
    if (!is_named(files.certificate))
        return true;
    if (!SSL_CTX_use_certificate_chain_file(tls, files.certificate))
        return unusable(files.certificate, "a PEM certificate", err);
    return (SSL_CTX_use_PrivateKey_file(tls, files.key, SSL_FILETYPE_PEM) &&
            SSL_CTX_check_private_key(tls)) ||
           unusable(files.key, "the certificate's unencrypted PEM key", err);
}

static bool make_context(SSL_CTX **out, const SSL_METHOD *side, struct tls_files files,
                         struct error *err)
{
    SSL_CTX *tls = SSL_CTX_new(side);
    if (!tls)
        return FAIL_MEMORY(err);
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_mode(tls, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_ENABLE_PARTIAL_WRITE |
                              SSL_MODE_RELEASE_BUFFERS);
    /* No session is resumed, so every connection's certificate is checked afresh. */
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(tls, 0);
    if (!((SSL_CTX_set_cipher_list(tls, "ECDHE+AESGCM:ECDHE+CHACHA20") || FAIL_MEMORY(err)) &&
          load_files(tls, files, err))) {
        SSL_CTX_free(tls);
        return false;
    }
    *out = tls;
    return true;
}

static int choose_http2(SSL *tls, const uint8_t **out, uint8_t *size, const uint8_t *offered,
                        unsigned offered_size, void *context)
{
    (void)tls, (void)context;
    return SSL_select_next_proto((uint8_t **)out, size, http2_name, sizeof http2_name, offered,
                                 offered_size) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

bool tls_server(SSL_CTX **out, struct tls_files files, bool http2, struct error *err)
{
    if (!make_context(out, TLS_server_method(), files, err))
        return false;
    if (is_named(files.authorities))
        SSL_CTX_set_verify(*out, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    if (http2)
        SSL_CTX_set_alpn_select_cb(*out, choose_http2, NULL);
    return true;
}

bool tls_client(SSL_CTX **out, struct tls_files files, struct error *err)
{
    if (!make_context(out, TLS_client_method(), files, err))
        return false;
    SSL_CTX_set_verify(*out, SSL_VERIFY_PEER, NULL);
    if (!SSL_CTX_set_alpn_protos(*out, http2_name, sizeof http2_name) &&
        (is_named(files.authorities) || SSL_CTX_set_default_verify_paths(*out)))
        return true;
    SSL_CTX_free(*out);
    *out = NULL;
    return FAIL_MEMORY(err);
}

bool host_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
               IN_LOOPBACKNET;
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(v6) ||
           (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

/* ---- Conduits ---- */

static ssize_t plain_result(struct conduit *conduit, ssize_t result)
{
    if (result > 0)
        return result;
    if (result < 0 && (errno == EAGAIN || errno == EINTR))
        return CONDUIT_AGAIN;
    conduit->cause = result < 0 ? strerror(errno) : "the connection was closed";
    return CONDUIT_GONE;
}

static ssize_t tls_result(struct conduit *conduit, int result)
{
    if (result > 0)
        return result;
    const int kind = SSL_get_error(conduit->tls, result);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE)
        return CONDUIT_AGAIN;
    const long verdict = SSL_get_verify_result(conduit->tls);
    conduit->cause = tls_cause();
    if (verdict != X509_V_OK)
        conduit->cause = X509_verify_cert_error_string(verdict);
    return CONDUIT_GONE;
}

ssize_t conduit_read(struct conduit *conduit, void *data, size_t size)
{
    if (!conduit->tls)
        return plain_result(conduit, recv(conduit->fd, data, size, 0));
    ERR_clear_error(); /* another's, which SSL_get_error() would take for this call's */
    return tls_result(conduit, SSL_read(conduit->tls, data, (int)size));
}

ssize_t conduit_write(struct conduit *conduit, const void *data, size_t size)
{
    if (!conduit->tls)
        return plain_result(conduit, send(conduit->fd, data, size, MSG_NOSIGNAL));
    ERR_clear_error();
    return tls_result(conduit, SSL_write(conduit->tls, data, (int)size));
}

bool conduit_wants_room(const struct conduit *conduit)
{
    return conduit->tls && SSL_want_write(conduit->tls);
}

void conduit_shut(struct conduit *conduit)
{
    if (conduit->tls && SSL_is_init_finished(conduit->tls) && !conduit->cause)
        SSL_shutdown(conduit->tls);
    SSL_free(conduit->tls);
    conduit->tls = NULL;
    shutdown(conduit->fd, SHUT_WR);
}

void conduit_close(struct conduit *conduit)
{
    SSL_free(conduit->tls);
    if (conduit->fd >= 0)
        close(conduit->fd);
    *conduit = (struct conduit){.fd = -1};
}
