/* A loop whose rounds run on several threads. */
#ifndef CLI_PARALLEL_H
#define CLI_PARALLEL_H

#include "base/error.h"

#include <stddef.h>

/* `thread` is below the loop's `threads`, and no two rounds run at once with the same one. */
typedef bool parallel_round(void *context, size_t index, unsigned thread, struct error *err);

/* The cores that this process may use. */
unsigned parallel_cores(void);

/* Starts rounds 0 to `count` - 1 in order, and returns when all have ended. After a failure no
 * more start, and the error is that of the lowest index, as it would be on one thread. */
bool parallel_for(size_t count, unsigned threads, parallel_round *round, void *context,
                  struct error *err);

#endif
