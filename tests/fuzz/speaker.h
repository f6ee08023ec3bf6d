/* One synthetic speaker, enrolled in each mode, whose calls put whatever was loaded to use. */
#ifndef TESTS_FUZZ_SPEAKER_H
#define TESTS_FUZZ_SPEAKER_H

#include "tests/caller_fixture.h"
#include "tests/fuzz/fuzz.h"

enum speech { SPEECH_PHRASE, SPEECH_DIGITS, SPEECH_FREE };

struct speaker {
    enum speech speech;
    struct system system;
    struct samples audio; /* of a call */
    struct claim claim;   /* with the adaptation and fingerprint that the call leaves, if any */
};

/* It lasts for the whole run. */
struct speaker speaker_enrolled(struct system system, enum speech speech);

/* Makes the call. It may fail, but not accept without a finite score, nor offer an adaptation that
 * can't be read back. */
void speaker_call(const struct speaker *speaker);

#endif
