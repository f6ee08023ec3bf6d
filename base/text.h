/* Text files that people write. Any thread may call. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/error.h"

#include <stddef.h>

/* Reads UTF-8, or UTF-16 with a byte-order mark, as a UTF-8 string with no mark and with "\n" for
 * every line end. The caller frees it. */
bool text_read(char **out, const char *path, size_t max_bytes, struct error *err);

/* Cuts white space, the no-break space too, from both ends, in place. */
char *text_trim(char *text);

/* Whether two texts differ only in ASCII case, spacing and punctuation. */
bool text_alike(const char *a, const char *b);

/* Reads a whole string as a finite number, with a decimal point or comma. */
bool text_number(double *out, const char *text, struct error *err);

/* The error for a failed call on `path`, from errno. */
void error_from_errno(struct error *err, const char *path);
#define FAIL_ERRNO(err, path) (error_from_errno(err, path), false)

#endif
