/* Models and voiceprints are too large to be inputs, and nearly all of a random one would be
 * refused. So an input is a list of edits to a real one. */
#ifndef TESTS_FUZZ_DAMAGE_H
#define TESTS_FUZZ_DAMAGE_H

#include "tests/fuzz/fuzz.h"

/* The caller frees it. */
struct bytes damaged(struct bytes original, struct bytes edits);

/* Plants lists of edits, each after one byte, `choice`. One of them is empty. */
void plant_edits(uint8_t choice);

#endif
