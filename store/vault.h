/* One speaker's row and secrets, for the length of a query.
 *
 * Each speaker has a key of their own, kept sealed under the store's. Erasing the row therefore
 * makes every secret unreadable, wherever a copy of it lies. */
#ifndef STORE_VAULT_H
#define STORE_VAULT_H

#include "store/tx.h"

/* The kinds of secret. Each voiceprint has its own of all but the last two. */
enum secret {
    SECRET_TEXT,
    SECRET_TAKES,
    SECRET_VOICEPRINT,
    SECRET_ADAPTATION,
    SECRET_DRAFT_TEXT,
    SECRET_DRAFT_TAKES,
    SECRET_FINGERPRINT,
    SECRET_QUESTIONS,
    SECRET_BIGRAMS,
};

struct vault {
    struct store_tx *tx;
    struct speaker_id id;
    int64_t row; /* 0 if there is no such speaker; all that follows is then zero too */
    struct key key;
    int64_t revision, draft_revision, questions_revision;
    struct store_speaker summary; /* without `text` */
};

/* Close it whether or not this succeeds. */
bool vault_open(struct vault *out, struct store_tx *tx, struct speaker_id id, struct error *err);
void vault_close(struct vault *vault);

/* Opens the key alone, for a query that reads many speakers' rows. Set `tx` and `id` first. */
bool vault_unlock(struct vault *vault, struct bytes sealed_key, struct error *err);

/* Adds the speaker if there is none, unless they have opted out. */
bool vault_create(struct vault *vault, struct error *err);

/* Erases the speaker if nothing is left of them. */
bool vault_prune(const struct vault *vault, struct error *err);

/* Random, not counted, so that a speaker who is erased and enrolled again never repeats one. */
bool vault_new_revision(int64_t *out, struct error *err);

/* What a speaker's key is sealed under. */
struct label vault_key_label(struct speaker_id id);

/* What a secret is sealed under. Its `kind` is also its name in the database. */
struct label vault_label(const struct vault *vault, enum secret kind);

/* A secret that is absent leaves `out` alone, or is ERROR_CORRUPT if `required`. */
bool vault_get(const struct vault *vault, enum secret kind, bool required, struct bytes *out,
               struct error *err);
bool vault_require(const struct vault *vault, enum secret kind, struct error *err); /* unopened */
bool vault_put(const struct vault *vault, enum secret kind, struct bytes plain, struct error *err);
bool vault_drop(const struct vault *vault, enum secret kind, struct error *err);

#endif
