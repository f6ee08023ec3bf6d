/* Consent to enrolment. Whoever orders an enrolment asserts it, and may give a reference to the
 * site's own evidence. docs/privacy.md has the rules. */
#ifndef DAEMON_CONSENT_H
#define DAEMON_CONSENT_H

#include "daemon/mode.h"

/* `reference` may be empty. Any thread may call. */
bool consent_set(struct order *order, const char *reference, struct error *err);

/* ERROR_PRECONDITION if the speaker has opted out, or the site requires a reference and there is
 * none in the order or on record. No loop may call. */
bool consent_check(const struct order *order, struct store_tx *tx, struct error *err);

/* Checks again, and records it. For any commit that has just stored some of the speaker's voice. */
bool consent_record(const struct order *order, struct store_tx *tx, struct error *err);

#endif
