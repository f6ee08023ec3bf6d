/* What the files of store/ share. Nothing outside the folder includes this. */
#ifndef STORE_TX_H
#define STORE_TX_H

#include "base/buffer.h"
#include "store/db.h"
#include "store/seal.h"
#include "store/store.h"

#include <pthread.h>

/* How many of each one job may delete, while verdicts wait: a megabyte or two to overwrite. */
enum { STORE_SPEAKER_BATCH = 8, STORE_AUDIT_BATCH = 250 };

struct store_tx {
    struct db *db;
    const struct key *key; /* seals each speaker's own key */
    bool erases;           /* the running job must not be acknowledged before db_purge() */
    bool notifies;         /* the batch has changed what a listener may hold */
    struct buffer erased;  /* of struct store_erased, for the listeners */
    struct store *store;
    int64_t daemon;        /* random, and new with each start */
    unsigned outages;      /* of a shared database, before `db` was connected */
    struct store_tx *next; /* among the idle readers */
};

/* Before each transaction. It gives `tx` a connection if it has none, or has lost it. */
bool store_connect(struct store_tx *tx, bool (*set_up)(struct db *db, struct error *err),
                   struct error *err);

void store_tell_listeners(struct store *store, const struct store_erased *who, size_t count);

/* The thread leaves signals to the program. */
bool store_start_thread(pthread_t *out, void *(*run)(void *), void *context, const char *name,
                        struct error *err);

/* Checks the schema's version, reads the key or makes the first one, and only then migrates. */
bool schema_open(struct db *db, struct key *key, const char *key_path, struct error *err);

/* Within the open transaction. */
bool schema_migrate(struct db *db, int from, int to, struct error *err);

/* Refuses a database that has no schema, or a newer one. */
bool schema_check(struct db *db, struct error *err);

/* A job for each start: erases scratch tenants, and sees that the token file holds a good token. */
bool tenants_start(struct store_tx *tx, void *token_path, struct error *err);

/* After an insert has failed: names the tenant, if its absence was the cause. Returns false. */
bool tenants_explain(const char *tenant, struct error *err);

/* Fills in the rest from `memory`, which holds the decrypted secret. */
void questions_unpack(struct store_questions *questions);

/* Sees that the file holds a good admin token. */
bool tokens_keep_file(struct store_tx *tx, const char *path, struct error *err);

/* Whatever removes a token calls this. */
bool tokens_count_revocation(struct store_tx *tx, struct error *err);

/* Gives back the tries that were in progress when the store's only daemon died. */
bool lockouts_start(struct store_tx *tx, struct error *err);

/* These fill in ERROR_NOT_FOUND, and return false. */
bool tenants_unknown(const char *tenant, struct error *err);
bool speakers_unknown(struct speaker_id id, struct error *err);

#endif
