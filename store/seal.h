/* Authenticated encryption, with AES-256-GCM. A sealed value is a random nonce, the ciphertext and
 * the tag. It opens only under the label that it was sealed with, so it can't be moved to another
 * speaker or read as another kind. Any thread may call. */
#ifndef STORE_SEAL_H
#define STORE_SEAL_H

#include "base/bytes.h"
#include "base/error.h"

struct key {
    uint8_t data[32];
};

struct label {
    const char *tenant, *speaker, *kind;
};

bool seal_random(void *out, size_t size, struct error *err);

bool seal(struct bytes *out, const struct key *key, struct label label, struct bytes plain,
          struct error *err);

/* A wrong key, a wrong label and a changed byte are all ERROR_CORRUPT. A NUL follows `out`. */
bool seal_open(struct bytes *out, const struct key *key, struct label label, struct bytes sealed,
               struct error *err);

/* Wipes, frees and empties. */
void seal_discard(struct bytes *plain);

#endif
