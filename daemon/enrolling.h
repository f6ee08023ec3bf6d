/* An enrolment on its way to the store: the steps that a take, a finish and an enrolment in one
 * request share. All zeros is an empty one. No loop may call. */
#ifndef DAEMON_ENROLLING_H
#define DAEMON_ENROLLING_H

#include "daemon/mode.h"
#include "store/idiolects.h"

struct enrolling {
    struct store_takes draft; /* takes added since it was read are only borrowed */
    bool changed;
    struct bytes voiceprint; /* once built */
    /* For free speech: the words of the takes added, and once it is finished, those of all. */
    struct bytes counted[STORE_MAX_TAKES], counts;
    struct store_idiolect idiolect;
};

/* Checks consent. ERROR_EXISTS if the speaker has a voiceprint, and the order doesn't replace it.
 */
bool enrolling_check(struct order *order, struct store_tx *tx, struct error *err);

/* Reads the speaker's unfinished enrolment, which may have no takes. */
bool enrolling_load(struct enrolling *enrolling, const struct daemon *daemon,
                    const struct order *order, struct error *err);

/* Starts the call that hears a take for the order. `digits` is what a take of digits says. */
bool enrolling_listen(struct call **out, const struct daemon *daemon, const struct order *order,
                      const char *digits, struct audio_format format, struct error *err);

/* Counts the transcript, which may be empty, of the take that is about to be added. */
bool enrolling_count_words(struct enrolling *enrolling, const struct order *order, const char *text,
                           size_t size, struct error *err);

/* Adds a take that passed its own checks, and compares it with the others. If one of them has to
 * go, `outcome` becomes a reject that says which. */
bool enrolling_add(struct enrolling *enrolling, const struct daemon *daemon, struct samples take,
                   const char *digits, struct outcome *outcome, struct error *err);

/* How many more there must be, at least, for a voiceprint. */
unsigned enrolling_takes_needed(const struct store_takes *takes);

/* Builds a voiceprint from the takes, as they are. */
bool enrolling_build(struct bytes *voiceprint, const struct daemon *daemon,
                     const struct store_takes *takes, struct error *err);

/* The same for a call that can't wait. It leaves out the pretrained network, if there is one. */
bool enrolling_hurry(struct bytes *voiceprint, const struct daemon *daemon,
                     const struct store_takes *takes, struct error *err);

/* Builds the draft's voiceprint, and sums its words. */
bool enrolling_finish(struct enrolling *enrolling, const struct daemon *daemon, struct error *err);

/* Stores the voiceprint with its consent and audit row, and notes it in the result. */
bool enrolling_commit(const struct enrolling *enrolling, const struct daemon *daemon,
                      const struct order *order, struct store_tx *tx, struct result *result,
                      struct error *err);

void enrolling_release(struct enrolling *enrolling);

#endif
