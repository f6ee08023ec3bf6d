/* Training the file `ubm`: first the mixture, from frames, and then the axes, from calls. */
#ifndef ENGINE_UBM_TRAINING_H
#define ENGINE_UBM_TRAINING_H

#include "engine/supervector.h"

/* Expectation-maximisation on normalised frames, with Gaussians split between rounds. */
bool ubm_train(struct ubm *out, const struct features *frames, size_t count, struct error *err);

/* `calls` holds what supervector_adapt() gives for calls over different lines. Speaker i has those
 * from `starts[i]` up to `starts[i + 1]`. They are overwritten. */
bool world_train_axes(struct world *world, float (*calls)[SUPERVECTOR], const size_t *starts,
                      size_t speakers, struct error *err);

#endif
