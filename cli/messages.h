/* Between the daemon's messages and what `viv` reads and prints. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "call/enrolment.h"
#include "cli/line.h"
#include "cli/mode.h"
#include "cli/phrase.h"
#include "proto/viv/v1/viv.pb-c.h"

#include <jansson.h>

/* Payloads with the message that points at them. Don't move one. All zeros is empty. */
struct recording {
    struct payloads payloads;
    char *transcript; /* its own; may be NULL */
    Viv__V1__AudioFormat format;
    Viv__V1__Recording message;
};

/* Fills the rest from `transcript` and `payloads`, of which none was lost. */
bool recording_wrap(struct recording *recording, struct error *err);
void recording_free(struct recording *recording);

/* These requests point into their arguments. `false_accept` may be NULL. */
Viv__V1__VerifyRequest message_verify(const char *speaker, const struct recording *recording,
                                      const char *false_accept);

/* The takes of an EnrollRequest. All zeros is none. */
struct takes {
    struct recording items[ENROLMENT_MAX_TAKES];
    Viv__V1__Recording *messages[ENROLMENT_MAX_TAKES];
    size_t count;
};

Viv__V1__EnrollRequest message_enroll(Viv__V1__Profile *profile, struct takes *takes);
void takes_free(struct takes *takes);

struct word_list {
    Viv__V1__Pronunciation items[FLAG_MAX_REPEATS], *pointers[FLAG_MAX_REPEATS];
};

/* The result points into both arguments. */
Viv__V1__Pronunciation **message_pronunciations(struct word_list *list,
                                                const struct pronunciations *own);

/* The --false-accept option of a request. */
struct flag false_accept_flag(const char **rate);

/* The --consent option of an enrolment. */
struct flag consent_flag(const char **reference);

Viv__V1__Mode message_mode(enum mode mode);

/* A verdict that this program doesn't know, or no message at all, is inconclusive. */
struct outcome message_outcome(const Viv__V1__Outcome *message);

int verdict_exit_code(enum verdict verdict);

json_t *outcome_json(const struct outcome *outcome);
/* Seconds since 1970 as text, or NULL for zero. */
json_t *time_json(int64_t seconds);
json_t *step_json(const Viv__V1__Step *step);
json_t *automatic_take_json(const Viv__V1__AutomaticTake *take);
json_t *speaker_json(const Viv__V1__Speaker *speaker);

#endif
