/* Segmental k-means training of the paper's target model. */
#ifndef ENGINE_TARGET_TRAINING_H
#define ENGINE_TARGET_TRAINING_H

#include "engine/alignment.h"

/* Sets `print->target` from takes that are aligned with its chain. */
bool target_train(struct voiceprint *print, const struct spread *spread, struct alignment *takes,
                  size_t count, struct error *err);

#endif
