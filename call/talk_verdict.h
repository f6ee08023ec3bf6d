/* From the evidence of one look at free speech to a score and a verdict. Any thread may call. */
#ifndef CALL_TALK_VERDICT_H
#define CALL_TALK_VERDICT_H

#include "call/outcome.h"
#include "call/policy.h"
#include "call/transcript.h"

struct look {
    float evidence;                      /* of the voice, over all the speech so far */
    unsigned number;                     /* from 1 */
    bool last;                           /* no more speech will be heard */
    const struct transcript *transcript; /* may be NULL */
};

/* Before the last look, an inconclusive outcome means that the call listens on. */
struct outcome talk_verdict(const struct policy *policy, struct look look);

#endif
