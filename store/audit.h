/* Searching the audit trail, and forgetting its old rows. store.h has the rules for transactions,
 * and store_add_audit(). */
#ifndef STORE_AUDIT_H
#define STORE_AUDIT_H

#include "store/store.h"

#define STORE_OWN_ACTOR "vivd" /* of what the daemon does unasked */

/* Rows are ordered by time, and then by id. */
struct audit_place {
    int64_t time_ms, id;
};

/* An empty text matches every row. */
struct audit_search {
    const char *tenant, *speaker, *action, *verdict, *actor, *call_id;
    int64_t since_ms;
    struct audit_place before; /* moves back past each row that is examined */
    size_t limit;              /* of rows found */
    bool finished;             /* set once there is nothing older to examine */
};

/* The row lasts until this returns, and has "" for what it lacks. */
typedef bool audit_visitor(void *context, struct audit_place place, const struct store_audit *row,
                           struct error *err);

/* Visits matching rows, newest first. To keep the read short it examines a bounded number, so it
 * may find none and not be finished: call again, in a new transaction. */
bool store_search_audit(struct store_tx *tx, struct audit_search *search, audit_visitor *visit,
                        void *context, struct error *err);

/* Deletes a batch of rows from before a Unix time, and audits that. Repeat while `*more`. */
bool store_expire_audit(struct store_tx *tx, int64_t before_ms, bool *more, struct error *err);

#endif
