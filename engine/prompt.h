/* Checks the reply to a prompt of digits against a digit voiceprint: first the voice, and then each
 * word. One thread at a time may use a prompt. */
#ifndef ENGINE_PROMPT_H
#define ENGINE_PROMPT_H

#include "engine/digits.h"
#include "engine/phrase.h"
#include "engine/script.h"

struct prompt {
    char digits[DIGITS_MOST + 1];
    struct chain all; /* the speaker's ten words */
    size_t starts[DIGITS_MOST + 1];
    struct script *script;
};

/* Turns `print` into the voiceprint of this one prompt, for a struct phrase to follow.
 * Release `out` also after a failure. */
bool prompt_start(struct prompt *out, struct voiceprint *print, const char *digits,
                  struct error *err);
void prompt_free(struct prompt *prompt);

struct reply_evidence {
    float voice; /* close to a log-likelihood ratio before calibration */
    /* Above zero if every digit is right, and about -30 for other digits. It is zero if the voice
     * was too far below the phrase's threshold for the words to matter. */
    float words;
};

/* Like phrase_judge(), for a phrase that follows the prompt's voiceprint. */
bool prompt_judge(struct reply_evidence *out, const struct prompt *prompt, struct phrase *phrase,
                  struct utterance utterance, struct error *err);

#endif
