/* A file in CMUdict's format, indexed by word. Immutable and shared by threads. */
#ifndef ENGINE_DICTIONARY_H
#define ENGINE_DICTIONARY_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct dictionary {
    char *text;
    uint32_t *slots; /* open addressing: 1 + the offset of a line, or 0 */
    size_t mask;
};

/* Release it with dictionary_close(), also after a failure. */
bool dictionary_open(struct dictionary *out, const char *path, struct error *err);
void dictionary_close(struct dictionary *dictionary);

/* The word's next pronunciation, in the file's order, or NULL. It ends with its line.
 * Set `*cursor` to zero for the first. */
const char *dictionary_next(const struct dictionary *dictionary, const char *word, size_t *cursor);

#endif
