/* A database that is open outside the daemon, for one of care.h's calls. */
#ifndef STORE_VISIT_H
#define STORE_VISIT_H

#include "store/care.h"
#include "store/tx.h"

struct visit {
    const struct care *care;
    int lock;
    char database[PATH_MAX], key_path[PATH_MAX];
    struct key key; /* the caller's to read */
    struct store_tx tx;
};

/* End it whether or not this succeeds. `alone` keeps daemons out of the folder, and makes one. */
bool visit_begin(struct visit *out, const struct care *care, bool alone, struct error *err);
void visit_end(struct visit *visit);

/* Opens a file that must already be a database of this vivd's. */
bool visit_open(struct visit *visit, const char *path, struct error *err);

/* Opens the store itself, wherever it is. If the visit is `alone`, no daemon may be using it. */
bool visit_open_store(struct visit *visit, struct error *err);

/* Connects to PostgreSQL, whatever the database holds. */
bool visit_connect(struct visit *visit, struct error *err);

/* Adds a row to the default tenant's audit trail. */
bool visit_audit(struct visit *visit, const char *action, const char *detail, struct error *err);

#endif
