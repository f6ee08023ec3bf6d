/* Keeps the sketch in a member's seats true to their voiceprints. For a job of the store. */
#ifndef DAEMON_SKETCHING_H
#define DAEMON_SKETCHING_H

#include "daemon/daemon.h"

/* After a speaker has joined a group. ERROR_NOT_FOUND if they have no voiceprint. */
bool sketching_seat(struct store_tx *tx, const struct daemon *daemon, struct speaker_id id,
                    struct error *err);

/* After one of a speaker's voiceprints has been stored. It does nothing if they are in no group. */
bool sketching_renew(struct store_tx *tx, const struct daemon *daemon, struct speaker_id id,
                     struct error *err);

#endif
