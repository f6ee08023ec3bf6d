/* What a switch is told about a call, as named texts: channel variables for FastAGI, and JSON for
 * WebSocket. */
#ifndef CHANNELS_REPORT_H
#define CHANNELS_REPORT_H

#include "base/error.h"

/* Any pointer may be NULL. */
struct report {
    const struct error *error; /* if set, the verdict is "error", and the reason is its code */
    const char *verdict, *reason;
    const char *ticket; /* of a call just opened */
    const char *prompt; /* what the caller is to say */
    const char *ask;    /* what kind of thing that is */
    const char *step;   /* the id of the step that follows a result */
    const char *digits; /* keys pressed during the call */
    const char *match;  /* the speaker who was identified, or found on a watch list */
    const char *watch;  /* that list */
    bool is_take;       /* whether the next two hold anything */
    unsigned takes_needed;
    bool enrolled; /* the voiceprint is stored */
};

enum { REPORT_FIELDS = 13 };

/* It points into the report, and into itself. */
struct report_text {
    struct {
        const char *name, *value;
    } fields[REPORT_FIELDS];
    char number[12], retry_ms[12];
};

/* Gives every field, the unset ones as "", so that none stays over from an earlier call. The
 * verdict is last: whoever has it has the rest. */
void report_spell(struct report_text *out, const struct report *report);

#endif
