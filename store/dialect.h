/* The schema is written once, in SQLite's words. This says it in PostgreSQL's. */
#ifndef STORE_DIALECT_H
#define STORE_DIALECT_H

#include "base/error.h"

/* Makes one statement of a migration's script, which also records its version. Free `*out`. */
bool dialect_translate(char **out, const char *script, int version, struct error *err);

#endif
