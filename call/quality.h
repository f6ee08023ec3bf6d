/* What is wrong with an utterance as sound, whoever spoke it. */
#ifndef CALL_QUALITY_H
#define CALL_QUALITY_H

#include "call/outcome.h"
#include "engine/hearing.h"
#include "engine/phones.h"

enum quality_bar {
    QUALITY_USABLE, /* below this, scores aren't calibrated, so nothing is scored */
    QUALITY_GOOD,   /* needed to enrol, and to blame a mismatch on the caller */
};

/* Returns whether there is a fault, and then names it. `expected` is the phrase's usual length in
 * frames, or 0. Given a phone set, it also checks that the sound is speech, which costs more. */
bool quality_fault(enum reason *reason, struct utterance utterance, enum quality_bar bar,
                   float expected, const struct phone_set *set);

#endif
