/* What an operator does to a state folder from outside the daemon. Each call opens the files by
 * itself, and blocks until it is done. docs/backup.md is the manual. */
#ifndef STORE_CARE_H
#define STORE_CARE_H

#include "store/store.h"

#include <limits.h>

struct care {
    const char *folder;
    const char *key_path; /* NULL for the one in the folder */
    const char *database; /* PostgreSQL's connection string, or NULL for the folder's file */
    const char *actor;    /* for the audit trail */
};

/* These two are safe while a daemon runs, and change nothing. Each sees one moment's database. */

/* Writes a new file, whole or not at all. It needs no key, and the file holds none. This and
 * store_restore() are for SQLite alone. */
bool store_backup(const struct care *care, const char *path, struct error *err);

struct check_report {
    size_t speakers, audit_rows, faults;
    void (*on_fault)(void *context, const char *fault); /* optional */
    void *context;
};

/* Checks the structure, and opens every secret. `backup` may be NULL, for the folder's database.
 * Any fault makes it ERROR_CORRUPT. */
bool store_check(const struct care *care, const char *backup, struct check_report *report,
                 struct error *err);

/* The rest are ERROR_PRECONDITION while a daemon runs. */

/* Adds a row to the default tenant's audit trail. */
bool store_audit_care(const struct care *care, const char *action, const char *detail,
                      struct error *err);

/* Checks a backup, and makes it the database of a folder that has none. */
bool store_restore(const struct care *care, const char *backup, struct check_report *report,
                   struct error *err);

/* Seals every speaker's key under a new master key. With no `new_key_path`, one is made and takes
 * the old one's place, and `retired` says where that went. After a crash, the folder opens. */
bool store_rotate_key(const struct care *care, const char *new_key_path, char retired[PATH_MAX],
                      struct error *err);

/* Checks the folder's database, copies it into an empty one in PostgreSQL, and compares every row
 * before the commit. The file is left as it was. */
bool store_move(const struct care *care, struct check_report *report, size_t *rows,
                struct error *err);

#endif
