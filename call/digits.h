/* Prompted digits: what to ask for, and the calls that hear the reply. A string of digits is ASCII,
 * as in "804173". Enrolment goes through call/enrolment.h, with `digits` set. Making a prompt work
 * once and expire is the caller's job. Any thread may call. */
#ifndef CALL_DIGITS_H
#define CALL_DIGITS_H

#include "call/call.h"
#include "engine/digits.h"

enum {
    DIGITS_LEAST = 4,
    DIGITS_SIZE = DIGITS_MOST + 1,
    DIGITS_PROMPTED = 6,
};

/* Reads digits as people write them: "804173", "804-173" or "eight oh four one seven three". */
bool digits_parse(char out[DIGITS_SIZE], const char *text, struct error *err);

/* Draws `count` different digits from the system's random source. A verification asks for
 * DIGITS_PROMPTED of them, and an enrolment take for all ten. */
bool digits_draw(char out[DIGITS_SIZE], size_t count, struct error *err);

/* Like call_take(), for a take that should say `digits`. */
bool call_digit_take(struct call **out, const struct models *models, const struct policy *policy,
                     struct audio_format format, const char *digits, struct error *err);

/* Like call_verify(), for a claim with a digit voiceprint and a caller who was asked for `digits`.
 * It offers no adaptation. */
bool call_digits(struct call **out, const struct models *models, const struct policy *policy,
                 struct audio_format format, const struct claim *claim, const char *digits,
                 struct error *err);

#endif
