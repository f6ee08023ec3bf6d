/* Checks the reply to a prompt of digits against a digit voiceprint: first the voice, and then each
 * word. One thread at a time may use a prompt. */
#ifndef ENGINE_PROMPT_H
#define ENGINE_PROMPT_H

#include "engine/digits.h"
#include "engine/phrase.h"

struct prompt {
    char digits[DIGITS_MOST + 1];
    struct chain all; /* the speaker's ten words */
    size_t starts[DIGITS_MOST + 1];
};

/* Turns `print` into the voiceprint of this one prompt, for a struct phrase to follow.
 * Release `out` also after a failure. */
bool prompt_start(struct prompt *out, struct voiceprint *print, const char *digits,
                  struct error *err);
void prompt_free(struct prompt *prompt);

/* Aligns the utterance, which must have a loud frame, and gives the evidence of who spoke. */
bool prompt_voice(float *out, struct phrase *phrase, struct utterance utterance, struct error *err);

/* After prompt_voice(): above zero if every digit is right, and about -30 for other digits. */
bool prompt_words(float *out, const struct prompt *prompt, struct phrase *phrase,
                  struct error *err);

#endif
