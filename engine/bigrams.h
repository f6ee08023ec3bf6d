/* How often each pair of neighbouring words occurs in a text. All zeros is an empty count. Once
 * made it is immutable, and any thread may read it. */
#ifndef ENGINE_BIGRAMS_H
#define ENGINE_BIGRAMS_H

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/error.h"

struct bigram {
    uint64_t key; /* a hash of its spelling */
    uint32_t count;
    uint32_t at : 24, size : 8; /* of its spelling */
};

struct bigrams {
    struct bigram *items; /* each once, by rising key */
    size_t count;
    size_t total; /* of their counts */
    struct buffer spellings;
};

/* Release `out` with bigrams_free(), also after a failure. */
bool bigrams_count(struct bigrams *out, const char *text, size_t size, struct error *err);

/* The packed form is text, which a NUL follows, with a line such as "you know\t12\n" for each
 * bigram, in an order that tells nothing of the transcript's. Packed counts that are joined end to
 * end unpack to their sum.
 */
bool bigrams_pack(struct bytes *out, const struct bigrams *bigrams, struct error *err);
bool bigrams_unpack(struct bigrams *out, struct bytes packed, struct error *err);

/* Wipes and empties. */
void bigrams_free(struct bigrams *bigrams);

#endif
