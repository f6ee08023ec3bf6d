/* One speaker's row and secrets, for the length of a query.
 *
 * Each speaker has a key of their own, kept sealed under the store's. Erasing the row therefore
 * makes every secret unreadable, wherever a copy of it lies. */
#ifndef STORE_VAULT_H
#define STORE_VAULT_H

#include "store/tx.h"

/* The kinds of secret. They are part of the schema. */
#define SECRET_TEXT "text"
#define SECRET_TAKES "takes"
#define SECRET_VOICEPRINT "voiceprint"
#define SECRET_ADAPTATION "adaptation"
#define SECRET_DRAFT_TEXT "draft text"
#define SECRET_DRAFT_TAKES "draft takes"

struct vault {
    struct store_tx *tx;
    struct speaker_id id;
    int64_t row; /* 0 if there is no such speaker; all that follows is then zero too */
    struct key key;
    int64_t revision, draft_revision;
    struct store_speaker summary; /* without `text` and `adapted` */
};

/* Close it whether or not this succeeds. */
bool vault_open(struct vault *out, struct store_tx *tx, struct speaker_id id, struct error *err);
void vault_close(struct vault *vault);

/* Adds the speaker if there is none. */
bool vault_create(struct vault *vault, struct error *err);

/* A secret that is absent leaves `out` alone, or is ERROR_CORRUPT if `required`. */
bool vault_get(const struct vault *vault, const char *kind, bool required, struct bytes *out,
               struct error *err);
bool vault_put(const struct vault *vault, const char *kind, struct bytes plain, struct error *err);
bool vault_drop(const struct vault *vault, const char *kind, struct error *err);

#endif
