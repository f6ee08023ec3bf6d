/* A thread that writes. Jobs that arrive during a commit share the next one.
 *
 * An erasure is final only after a purge, which an older read holds up. So an erasing job waits
 * aside, and the purge is tried again between commits. A shared database is purged later, by
 * cluster.c. */
#ifndef STORE_WRITER_H
#define STORE_WRITER_H

#include "store/tx.h"

struct writer;

/* `tx` is the thread's alone until writer_stop(), which finishes the jobs already given. */
bool writer_start(struct writer **out, struct store_tx *tx, bool shared, struct error *err);
void writer_stop(struct writer *writer);

/* Any thread may call. */
void writer_submit(struct writer *writer, struct store_job *job);

#endif
