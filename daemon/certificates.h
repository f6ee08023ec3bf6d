/* The daemon's TLS settings, which follow their files as those change. Connections that are open
 * keep what they began with. Only the main thread may call.
 *
 * While gRPC has TLS, the file "certificate" in the state folder holds a copy of the daemon's
 * certificate, by which `viv --state` knows it. */
#ifndef DAEMON_CERTIFICATES_H
#define DAEMON_CERTIFICATES_H

#include "daemon/config.h"

#include <openssl/types.h>

/* All zeros has no TLS. */
struct certificates {
    SSL_CTX *grpc, *web; /* NULL for plain text */
    uint64_t stamp;      /* of the files, as they were last read */
};

/* Reads the files. After a failure, what was there before still serves. */
bool certificates_load(struct certificates *certificates, const struct config *config,
                       struct error *err);

/* Writes or removes the copy. Call it once the state folder is this daemon's. */
bool certificates_publish(const struct certificates *certificates, const struct config *config,
                          struct error *err);

/* Does both if a file, or which file is meant, has changed, and logs how that went. Call it about
 * once a second. */
void certificates_watch(struct certificates *certificates, const struct config *config);

void certificates_release(struct certificates *certificates);

#endif
