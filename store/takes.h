/* A phrase's recordings as one secret: the takes' lengths, their samples, the text, the phones
 * and each take's digits. */
#ifndef STORE_TAKES_H
#define STORE_TAKES_H

#include "store/vault.h"

/* Keeps the text on its own too, so that a listing needn't decrypt audio. */
bool takes_put(const struct vault *vault, bool draft, const struct store_takes *takes,
               struct error *err);
bool takes_get(const struct vault *vault, bool draft, struct store_takes *out, struct error *err);

/* Fills in the rest from `memory`, which holds the decrypted secret. */
void takes_unpack(struct store_takes *out);

#endif
