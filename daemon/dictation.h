/* A call's transcript inside the daemon, with what it is weighed against. All zeros is an empty
 * one, and a call with no transcript costs nothing more. It goes with its attempt. */
#ifndef DAEMON_DICTATION_H
#define DAEMON_DICTATION_H

#include "call/transcript.h"

struct attempt;

struct dictation {
    struct transcript transcript;
    /* Read from the store when the first words of a verification come. */
    struct idiolect claimed;
    struct background *background;
};

/* ERROR_INVALID for a call or take of any other kind. */
bool dictation_allowed(bool free_speech, struct error *err);

/* On a worker. The second adds whatever has been sent to the order's ticket meanwhile. */
bool dictation_add(struct attempt *attempt, const char *text, size_t size, struct error *err);
bool dictation_collect(struct attempt *attempt, struct error *err);

void dictation_free(struct dictation *dictation);

#endif
