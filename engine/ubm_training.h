/* Training the file `ubm`: first the mixture, from frames, and then the axes, from calls. */
#ifndef ENGINE_UBM_TRAINING_H
#define ENGINE_UBM_TRAINING_H

#include "engine/supervector.h"

/* Expectation-maximisation on normalised frames, with Gaussians split between rounds. */
bool ubm_train(struct ubm *out, const struct features *frames, size_t count, struct error *err);

/* `calls` holds what supervector_adapt() gives for `each` calls of every speaker in turn, over
 * different lines. They are overwritten. */
bool world_train_axes(struct world *world, float (*calls)[SUPERVECTOR], size_t speakers,
                      size_t each, struct error *err);

#endif
