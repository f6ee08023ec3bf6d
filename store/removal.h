/* Erasing a large tenant without holding up the others' writes: close it, empty it, and then call
 * store_erase_tenant(). store.h has the rules for transactions. */
#ifndef STORE_REMOVAL_H
#define STORE_REMOVAL_H

#include "store/store.h"

/* Revokes its tokens, and makes it a scratch tenant, which is erased even after a crash. */
bool store_close_tenant(struct store_tx *tx, const char *tenant, struct error *err);

/* Deletes its speakers and audit rows, in many small jobs. It blocks. */
bool store_empty_tenant(struct store *store, const char *tenant, struct error *err);

#endif
