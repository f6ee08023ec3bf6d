/* Whether an utterance says what a script expects, whoever speaks it. Any thread may call. */
#ifndef ENGINE_WORDING_H
#define ENGINE_WORDING_H

#include "engine/hearing.h"
#include "engine/models.h"
#include "engine/script.h"

enum { WORDING_SPANS = 32 };

struct wording {
    /* Close to a log-likelihood ratio of the right words against wrong ones, even one wrong digit.
     * Above zero, the words are right. */
    float evidence;
    size_t words; /* on the best path; `spans` has the first WORDING_SPANS of them */
    struct word_span {
        size_t first, end; /* frames */
    } spans[WORDING_SPANS];
};

/* The work done depends on the script's size and the utterance's length, and not on what was said.
 * A model set with no phone network is ERROR_PRECONDITION. */
bool wording_judge(struct wording *out, const struct models *models, const struct script *script,
                   struct utterance utterance, struct error *err);

#endif
