/* Free speech: a caller is verified, or enrolled, while they talk about anything. The rules of
 * call/call.h apply. */
#ifndef CALL_TALK_H
#define CALL_TALK_H

#include "call/call.h"
#include "engine/network.h"

enum {
    TALK_LONGEST_MS = 4 * 3600 * 1000, /* of audio in a call */
    /* These three count recorded speech, with its short pauses. */
    TALK_LEAST_ENROLLED_MS = 15000, /* in all the takes of a voiceprint */
    TALK_TAKE_MS = 60000,           /* a take ends here */
    TALK_KEPT_MS = 30000,           /* for call_recording(), and for an appeal */
};

/* Starts a verification. call_news() has its scores, and with `policy->follow` its accept. */
bool call_talk(struct call **out, const struct models *models, const struct policy *policy,
               struct audio_format format, const struct claim *claim, struct error *err);

/* The voice that a call from call_talk() has heard up to its verdict. False if there is none. */
bool call_talk_embedding(struct embedding *out, struct call *call);

/* Starts recording one enrolment take. */
bool call_talk_take(struct call **out, const struct models *models, const struct policy *policy,
                    struct audio_format format, struct error *err);

#endif
