/* From recorded takes to a voiceprint. Both calls take milliseconds: run them on a worker. */
#ifndef CALL_ENROLMENT_H
#define CALL_ENROLMENT_H

#include "base/bytes.h"
#include "call/outcome.h"
#include "engine/models.h"

enum { ENROLMENT_MIN_TAKES = 3, ENROLMENT_MAX_TAKES = 5 };

struct enrolment {
    const char *phones; /* from lexicon_transcribe(), or "" for a phrase with no text */
    struct samples takes[ENROLMENT_MAX_TAKES]; /* from call_recording() */
    size_t take_count;
    /* For a digit voiceprint, what each take says, from digits_parse(); `phones` is then unused.
     * Building it needs all ten digits among them. All NULL for a pass-phrase. */
    const char *digits[ENROLMENT_MAX_TAKES];
    bool talk;    /* the takes are free speech, and the rest is unused */
    bool hurried; /* leave out the pretrained network, and with it any appeal */
};

/* Compares one or more takes with each other, as after each new one. The verdict is accept, or
 * reject with the take to drop. That is usually the last, but two takes can outvote the first. */
bool enrolment_check(struct outcome *out, const struct models *models,
                     const struct enrolment *enrolment, struct error *err);

/* Builds the voiceprint from the takes as given. The same takes always give the same bytes. */
bool enrolment_build(struct bytes *voiceprint, const struct models *models,
                     const struct enrolment *enrolment, struct error *err);

#endif
