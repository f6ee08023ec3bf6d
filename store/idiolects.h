/* The word counts of speakers enrolled for free speech. They are sealed with the speaker's key, and
 * no sum over speakers is ever stored, so erasure leaves nothing of them. store.h has the rules for
 * transactions. */
#ifndef STORE_IDIOLECTS_H
#define STORE_IDIOLECTS_H

#include "store/store.h"

/* All zeros if the speaker has no words. */
struct store_idiolect {
    char language[STORE_LANGUAGE_SIZE];
    unsigned bigrams, merit;
    int64_t revision; /* new with each put */
};

/* Replaces the speaker's words, or drops them if `counts` is empty. The revision given is ignored.
 */
bool store_put_idiolect(struct store_tx *tx, struct speaker_id id,
                        const struct store_idiolect *idiolect, struct bytes counts,
                        struct error *err);

/* `counts` may be NULL. If not, it starts empty, and ends with store_counts_free(), which wipes. */
bool store_get_idiolect(struct store_tx *tx, struct speaker_id id, struct store_idiolect *out,
                        struct bytes *counts, struct error *err);
void store_counts_free(struct bytes *counts);

struct store_talker {
    char name[STORE_NAME_SIZE];
    int64_t revision;
};

/* Up to `limit` of a tenant's speakers of a language: those of the greatest merit above 0, and of
 * equal ones the earliest. */
bool store_list_talkers(struct store_tx *tx, const char *tenant, const char *language,
                        struct store_talker *out, size_t limit, size_t *count, struct error *err);

#endif
