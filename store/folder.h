/* The state folder's lock, and its small secret files. */
#ifndef STORE_FOLDER_H
#define STORE_FOLDER_H

#include "store/seal.h"

#include <limits.h>

#define FOLDER_DATABASE "vivd.db"
#define FOLDER_KEY "key"
#define FOLDER_SHARED "postgresql" /* says that the store is there, and not in FOLDER_DATABASE */

/* Makes the folder if need be. The lock lasts until `fd` is closed, or the process dies. */
bool folder_lock(int *fd, const char *folder, struct error *err);

bool folder_path(char path[PATH_MAX], const char *folder, const char *name, struct error *err);

/* Once a folder is marked, a forgotten setting can't bring back an old or an empty database. */
bool folder_mark_shared(const char *folder, struct error *err);
bool folder_check_local(const char *folder, struct error *err);

/* Reads a file's first line. A missing file is ERROR_NOT_FOUND. */
bool folder_read_secret(char *line, size_t size, const char *path, struct error *err);

/* Puts one line on disk with mode 0600, whole or not at all. */
bool folder_write_secret(const char *path, const char *line, bool replace, struct error *err);

/* Renames a file, and puts the new name on disk. */
bool folder_rename(const char *from, const char *to, struct error *err);

bool folder_write_key(const char *path, const struct key *key, bool replace, struct error *err);

/* Reads a key of 64 hexadecimal digits. Only if `may_make` is a missing one made. */
bool folder_key(struct key *out, const char *path, bool may_make, struct error *err);

#endif
