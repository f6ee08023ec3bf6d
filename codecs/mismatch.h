/* Notices payloads that are not in their declared encoding, such as A-law sent as µ-law.
 *
 * Audio read the right way is predictable, so it can be described in fewer bits than the same
 * bytes read the wrong way. A few short blocks from the start of a call are costed under each
 * encoding, and as random bytes, which is how compressed audio looks. The blocks vote until one
 * side is far ahead, and after that the check costs nothing. The answer depends on the bytes alone,
 * not on how they were cut. */
#ifndef CODECS_MISMATCH_H
#define CODECS_MISMATCH_H

#include "codecs/decoder.h"

enum { MISMATCH_BLOCK = 64 };

/* Starts zeroed. */
struct mismatch {
    uint8_t block[MISMATCH_BLOCK];
    size_t position;
    float votes; /* against the declared encoding */
};

/* Not for Opus, whose own decoder refuses what isn't Opus. */
void mismatch_push(struct mismatch *check, enum encoding declared, const uint8_t *payload,
                   size_t size);
bool mismatch_found(const struct mismatch *check);
bool mismatch_ruled_out(const struct mismatch *check);

#endif
