#include "call/quality.h"

#include "engine/recogniser.h"

#include <math.h>

static const struct limits {
    float level_db, snr_db; /* of the loudest frames */
    float clipped;          /* share of the loud frames */
    float frames, share;    /* loud frames: at least so many, and this share of the expected */
} limits[] = {
    [QUALITY_USABLE] = {-56, 9, 0.45F, 30, 0.25F},
    [QUALITY_GOOD] = {-46, 14, 0.1F, 45, 0.4F},
};

static const float noisy_db = -40; /* a line this loud may hide most of a phrase */

static enum reason without_speech(struct utterance utterance)
{
    const struct levels levels = utterance.levels;
    if (levels.noise < noisy_db)
        return levels.tones ? REASON_NOT_SPEECH : REASON_NO_INPUT;
    /* A voice under loud noise still makes its level waver. */
    return levels.tones || levels.speech - levels.noise < 3 ? REASON_NOT_SPEECH : REASON_TOO_NOISY;
}

bool quality_fault(enum reason *reason, struct utterance utterance, enum quality_bar bar,
                   float expected, const struct phone_set *set)
{
    const struct limits *limit = &limits[bar];
    const struct levels levels = utterance.levels;
    const float loud = (float)levels.loud;
    if (!levels.loud)
        *reason = without_speech(utterance);
    else if (levels.speech < limit->level_db)
        *reason = REASON_TOO_QUIET;
    else if ((float)levels.clipped > limit->clipped * loud)
        *reason = REASON_CLIPPED;
    else if (levels.speech - levels.noise < limit->snr_db &&
             (loud >= limits[0].frames || levels.noise >= noisy_db))
        *reason = REASON_TOO_NOISY;
    else if (set && loud >= limits[0].frames && !recogniser_hears_speech(set, utterance))
        *reason = REASON_NOT_SPEECH;
    else if (loud < fmaxf(limit->frames, limit->share * expected))
        *reason = REASON_TOO_SHORT;
    else
        return false;
    return true;
}
