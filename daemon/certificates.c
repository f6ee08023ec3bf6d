#include "daemon/certificates.h"

#include "base/bytes.h"
#include "base/tls.h"

#include <errno.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Follows symbolic links, since Kubernetes and certbot renew by moving one. */
static uint64_t stamp_of(const struct config *config)
{
    const char *paths[] = {config->tls_certificate, config->tls_key, config->tls_client_ca,
                           config->websocket_client_ca};
    uint64_t stamp = 0;
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct stat file = {0};
        if (*paths[i])
            stat(paths[i], &file);
        const uint64_t parts[] = {file.st_ino, file.st_size, file.st_ctim.tv_sec,
                                  file.st_ctim.tv_nsec};
        for (size_t j = 0; j < COUNT(parts); j++)
            stamp = (stamp ^ parts[j]) * 0x100000001b3; /* FNV's prime */
    }
    return stamp;
}

static bool check_settings(const struct config *config, struct error *err)
{
    const bool on = *config->tls_certificate;
    if (on == !*config->tls_key)
        return FAIL(err, ERROR_INVALID, "set both tls_certificate and tls_key, or neither");
    if (*config->tls_client_ca && !(on && config->grpc_tls))
        return FAIL(err, ERROR_INVALID, "tls_client_ca needs tls_certificate and grpc_tls");
    return !*config->websocket_client_ca || (on && config->websocket_tls) ||
           FAIL(err, ERROR_INVALID, "websocket_client_ca needs tls_certificate and websocket_tls");
}

bool certificates_load(struct certificates *certificates, const struct config *config,
                       struct error *err)
{
    const char *chain = config->tls_certificate, *key = config->tls_key;
    const struct tls_files grpc = {chain, key, config->tls_client_ca};
    const struct tls_files web = {chain, key, config->websocket_client_ca};
    struct certificates fresh = {.stamp = stamp_of(config)};
    certificates->stamp = fresh.stamp;
    const bool ok =
        check_settings(config, err) &&
        (!*chain || !config->grpc_tls || tls_server(&fresh.grpc, grpc, true, err)) &&
        (!*chain || !config->websocket_tls || tls_server(&fresh.web, web, false, err)) &&
        (*chain || !(certificates->grpc || certificates->web) ||
         FAIL(err, ERROR_INVALID, "turning TLS off takes a restart"));
    certificates_release(ok ? certificates : &fresh);
    if (ok)
        *certificates = fresh;
    return ok;
}

bool certificates_publish(const struct certificates *certificates, const struct config *config,
                          struct error *err)
{
    char path[PATH_MAX + sizeof "/certificate"], draft[sizeof path + sizeof ".new"];
    snprintf(path, sizeof path, "%s/certificate", config->state);
    snprintf(draft, sizeof draft, "%s.new", path);
    bool ok;
    if (certificates->grpc) {
        FILE *file = fopen(draft, "we");
        ok = file && PEM_write_X509(file, SSL_CTX_get0_certificate(certificates->grpc));
        ok = file && fclose(file) == 0 && ok && rename(draft, path) == 0;
    } else {
        ok = unlink(path) == 0 || errno == ENOENT;
    }
    return ok || FAIL(err, ERROR_INTERNAL, "cannot write %s: %m", path);
}

void certificates_watch(struct certificates *certificates, const struct config *config)
{
    struct error err;
    if (stamp_of(config) == certificates->stamp)
        return;
    if (!certificates_load(certificates, config, &err))
        log_error("the old certificates stay in use: %s", err.message);
    else if (!certificates_publish(certificates, config, &err))
        log_error("%s", err.message);
    else
        log_info("reloaded the certificates");
}

void certificates_release(struct certificates *certificates)
{
    SSL_CTX_free(certificates->grpc);
    SSL_CTX_free(certificates->web);
}
