/* On what grounds a person's voice is kept, and for how long: consent, opting out and expiry.
 * store.h has the rules for transactions. */
#ifndef STORE_PRIVACY_H
#define STORE_PRIVACY_H

#include "store/store.h"

struct store_consent {
    int64_t given_ms;                /* Unix time, or 0 if none is on record */
    char actor[STORE_ACTOR_SIZE];    /* who asserted it */
    char reference[STORE_NAME_SIZE]; /* to the site's own evidence; may be empty */
};

/* An unknown speaker has none on record. */
bool store_get_consent(struct store_tx *tx, struct speaker_id id, struct store_consent *out,
                       struct error *err);

/* Records it with the time, which counts as a use. One with no reference never displaces one that
 * has. */
bool store_put_consent(struct store_tx *tx, struct speaker_id id, const char *actor,
                       const char *reference, struct error *err);

/* Erases the speaker, if there is one, and lets nothing be stored of them until they opt in. */
bool store_opt_out(struct store_tx *tx, struct speaker_id id, struct error *err);

/* ERROR_NOT_FOUND unless they have opted out. */
bool store_opt_in(struct store_tx *tx, struct speaker_id id, struct error *err);

/* ERROR_PRECONDITION if they have opted out. It works in any transaction. */
bool store_check_opt_out(struct store_tx *tx, struct speaker_id id, struct error *err);

/* Puts off the speaker's expiry. An unknown speaker is no error. */
bool store_note_use(struct store_tx *tx, struct speaker_id id, struct error *err);

/* Erases a batch of speakers who were last used before a Unix time, and audits each. Those on a
 * watch list are never meant to be accepted, and stay. Repeat while `*more`. */
bool store_expire_speakers(struct store_tx *tx, int64_t before_ms, bool *more, struct error *err);

#endif
