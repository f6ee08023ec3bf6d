/* The key that seals the speakers' keys: telling that it is the database's, and replacing it. The
 * caller holds the folder's lock for all but the first two. */
#ifndef STORE_MASTER_KEY_H
#define STORE_MASTER_KEY_H

#include "store/db.h"
#include "store/folder.h"

/* `name` is what the error calls a key that is not the database's. */
bool master_key_check(const struct key *key, struct db *db, const char *name, struct error *err);

/* Reads the key, and checks it against the database. */
bool master_key_read(struct key *out, struct db *db, const char *path, struct error *err);

/* The same, but first finishes a rotation that a crash cut short. */
bool master_key_recover(struct key *out, struct db *db, const char *path, struct error *err);

/* Makes this the database's key, within the open transaction. */
bool master_key_record(struct db *db, const struct key *key, struct error *err);

/* A new key waits here from before the commit that needs it until it takes the old one's name. */
bool master_key_next_path(char next[PATH_MAX], const char *path, struct error *err);

#endif
