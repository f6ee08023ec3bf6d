/* Verifies one spoken pass-phrase against a voiceprint, spending only as much as the case needs:
 *
 *   the detector's path ──▶ a narrow beam ──▶ a wide one on the same grid
 *            │ clear              │ clear           │
 *            └────────────────────┴─────────────────┴──▶ evidence
 *
 * At any step, the voice network is asked once if the Gaussians leave the voice in doubt.
 *
 * One thread at a time may use it. */
#ifndef ENGINE_PHRASE_H
#define ENGINE_PHRASE_H

#include "engine/alignment.h"
#include "engine/model_set.h"
#include "engine/tracker.h"

/* Each is close to a log-likelihood ratio before calibration. Both must hold, so the lesser is the
 * evidence. */
struct evidence {
    float who, what;
    size_t frames; /* of speech */
};

static inline float evidence_total(struct evidence evidence)
{
    return evidence.who < evidence.what ? evidence.who : evidence.what;
}

/* Set the first four members. It must not move once it has followed. */
struct phrase {
    const struct models *models;
    const struct voiceprint *print;
    enum search search;
    float threshold; /* the evidence that an accept needs */

    struct tracker tracker;
    struct alignment alignment;    /* that the last judgement rests on */
    struct target_decoding target; /* and beside it, under a whole-phrase model set */
    size_t glances;
    size_t gaussians; /* evaluated so far */
};

void phrase_free(struct phrase *phrase);

/* Decodes the frames that the utterance has gained. */
bool phrase_follow(struct phrase *phrase, struct utterance utterance, struct error *err);

/* Section 4's early rejection: sets `*hopeless`, and then `out`, if what has been said so far is
 * too far from the voiceprint for the rest to make up. It costs nothing on most calls to it. */
bool phrase_glance(bool *hopeless, struct evidence *out, struct phrase *phrase,
                   struct utterance utterance, struct error *err);

/* The fewest frames after which a glance is due, or the tracker can be at the end. */
size_t phrase_undecided(const struct phrase *phrase);

/* Judges the utterance, which must have a loud frame, as the whole phrase. More may still follow.
 */
bool phrase_judge(struct evidence *out, struct phrase *phrase, struct utterance utterance,
                  struct error *err);

/* Moves the voiceprint toward the judged utterance, if `enrolled` alone is sure of it too, and
 * otherwise leaves `out` empty. Adapted calls together never outweigh three takes. */
bool phrase_adapt(struct bytes *out, struct phrase *phrase, const struct voiceprint *enrolled,
                  struct error *err);

#endif
