#include "store/seal.h"

#include <limits.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { NONCE_SIZE = 12, TAG_SIZE = 16, OVERHEAD = NONCE_SIZE + TAG_SIZE };

bool seal_random(void *out, size_t size, struct error *err)
{
    return RAND_bytes(out, (int)size) == 1 || FAIL(err, ERROR_INTERNAL, "no source of randomness");
}

/* Naming the algorithm at each use costs more than sealing a key. */
static EVP_CIPHER *algorithm;

static void fetch_algorithm(void)
{
    algorithm = EVP_CIPHER_fetch(NULL, "AES-256-GCM", NULL);
}

static bool transform(uint8_t *out, bool encrypt, const struct key *key, struct label label,
                      const uint8_t *nonce, struct bytes in, uint8_t *tag)
{
    const char *const parts[] = {label.tenant, label.speaker, label.kind};
    static pthread_once_t fetched = PTHREAD_ONCE_INIT;
    pthread_once(&fetched, fetch_algorithm);
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    int size = 0;
    bool ok = cipher && in.size <= INT_MAX &&
              EVP_CipherInit_ex(cipher, algorithm, NULL, key->data, nonce, encrypt);
    for (size_t i = 0; ok && i < COUNT(parts); i++) /* with its NUL, so that parts can't shift */
        ok = EVP_CipherUpdate(cipher, NULL, &size, (const uint8_t *)parts[i],
                              (int)strlen(parts[i]) + 1);
    ok = ok && (!in.size || EVP_CipherUpdate(cipher, out, &size, in.data, (int)in.size)) &&
         (encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag)) &&
         EVP_CipherFinal_ex(cipher, out + in.size, &size) &&
         (!encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag));
    EVP_CIPHER_CTX_free(cipher);
    return ok;
}

bool seal(struct bytes *out, const struct key *key, struct label label, struct bytes plain,
          struct error *err)
{
    uint8_t *sealed = malloc(plain.size + OVERHEAD);
    if (!sealed)
        return FAIL_MEMORY(err);
    uint8_t *body = sealed + NONCE_SIZE;
    if (!seal_random(sealed, NONCE_SIZE, err) ||
        !transform(body, true, key, label, sealed, plain, body + plain.size)) {
        free(sealed);
        return FAIL(err, ERROR_INTERNAL, "cannot encrypt the %s", label.kind);
    }
    *out = (struct bytes){sealed, plain.size + OVERHEAD};
    return true;
}

bool seal_open(struct bytes *out, const struct key *key, struct label label, struct bytes sealed,
               struct error *err)
{
    if (sealed.size < OVERHEAD)
        return FAIL(err, ERROR_CORRUPT, "the stored %s is cut short", label.kind);
    const struct bytes body = {sealed.data + NONCE_SIZE, sealed.size - OVERHEAD};
    struct bytes plain = {malloc(body.size + 1), body.size};
    if (!plain.data)
        return FAIL_MEMORY(err);
    if (!transform(plain.data, false, key, label, sealed.data, body, body.data + body.size)) {
        seal_discard(&plain);
        return FAIL(err, ERROR_CORRUPT, "the stored %s was changed, or is another speaker's",
                    label.kind);
    }
    plain.data[plain.size] = '\0';
    *out = plain;
    return true;
}

void seal_discard(struct bytes *plain)
{
    if (plain->data)
        explicit_bzero(plain->data, plain->size);
    free(plain->data);
    *plain = (struct bytes){0};
}
