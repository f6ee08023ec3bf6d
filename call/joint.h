/* Fits the calibration of a second opinion: how much it weighs, and then as calibration_fit(). */
#ifndef CALL_JOINT_H
#define CALL_JOINT_H

#include "call/calibration.h"

/* Calls of one label, as the two tiers saw them. */
struct opinions {
    const float *first, *likeness;
    size_t count;
};

bool joint_fit(struct calibration *out, struct opinions targets, struct opinions impostors,
               struct error *err);

#endif
