/* A digit voiceprint is the voiceprint of the phrase "zero one … nine". Its takes are cut into
 * words and put in that order to enrol, and its words are put in a prompt's order to verify, so
 * most of the work is the pass-phrase's. Strings of digits are ASCII. Any thread may call. */
#ifndef ENGINE_DIGITS_H
#define ENGINE_DIGITS_H

#include "base/bytes.h"
#include "engine/models.h"

enum {
    DIGITS_MOST = 16,
    DIGITS_PHONES_SIZE = 32 * DIGITS_MOST,
};

struct chain;
struct voiceprint;

/* Spells 1 to DIGITS_MOST digits in the notation of lexicon_transcribe(). */
void digits_phones(char out[DIGITS_PHONES_SIZE], const char *digits);

/* The first digit that none of the strings has, or '\0'. */
char digits_missing(const char *const *digits, size_t count);

/* Whether the chain has `count` words. Word i then runs from link starts[i] up to starts[i + 1]. */
bool digits_find(size_t starts[DIGITS_MOST + 1], const struct chain *chain, size_t count);

/* `takes[i]` says `digits[i]`, and has a loud frame. Release `out` also after a failure. */
bool digits_enrol(struct voiceprint *out, const struct models *models, const char *const *digits,
                  const struct samples *takes, size_t count, struct error *err);

#endif
