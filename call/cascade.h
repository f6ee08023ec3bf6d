/* The second opinion. The shipped models judge every call, and one that they leave in doubt may
 * appeal to the pretrained network:
 *
 *   first verdict ──▶ accept, a hopeless voice, wrong words or a replay ──▶ it stands
 *         └──▶ only the voice is in doubt ──▶ both scores, joined ──▶ second verdict
 *
 * No call is in doubt once it has been accepted, so a fault here can't leave an accept behind.
 * An appeal borrows from its call, and the same rule holds: one thread at a time. */
#ifndef CALL_CASCADE_H
#define CALL_CASCADE_H

#include "call/call.h"
#include "engine/onnx.h"

struct appeal {
    const struct pretrained *network; /* NULL if the call has no appeal */
    const struct policy *policy;
    const struct calibration *first, *second; /* of the mode's evidence, and of the two joined */
    struct bytes enrolled;                    /* from unpack_pretrained() */
    struct samples audio;
    bool barred; /* by something other than the voice */
};

/* What the network made of the last few recordings, for a tool that tries each against many
 * voiceprints. Zero is the initial value. */
struct cascade_memo {
    size_t count;
    struct remembered {
        uint8_t digest[32];
        struct onnx_vector voice;
    } items[8];
};

/* Reads the calibrations that lie beside the model at `path`, and turns the cascade on. `mode` is
 * the one that must have a calibration, as in "digits", or NULL for any of them. */
bool cascade_configure(struct policy *policy, const char *path, const char *mode,
                       struct error *err);

/* Whether an outcome is worth asking its mode about. */
bool cascade_doubts(const struct policy *policy, const struct outcome *outcome);

/* Whether a mode's case has all that the network needs. */
bool cascade_can_hear(const struct appeal *appeal);

/* Finds out whether a call that has its outcome has an appeal. This is quick. */
bool call_appeal(struct appeal *out, struct call *call, struct error *err);

/* Runs the network, and changes the call's outcome. `memo` may be NULL. */
bool cascade_decide(struct call *call, const struct appeal *appeal, struct cascade_memo *memo,
                    struct error *err);

/* Ends an appeal that there is no room to hear. */
void cascade_turn_away(struct call *call);

#endif
