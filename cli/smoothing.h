/* Garcia-Romero's section 4.2: a DET curve is smoothed by fitting four Gaussians to each class's
 * scores, and drawing many new scores from them. For plots only. */
#ifndef CLI_SMOOTHING_H
#define CLI_SMOOTHING_H

#include "cli/metrics.h"

enum { SMOOTHED_OF_A_CLASS = 10000, SMOOTHED_TRIALS = 2 * SMOOTHED_OF_A_CLASS };

/* Both lists are by rising score. `trials` has targets and impostors, all with scores. */
void smoothing_draw(struct ranked out[SMOOTHED_TRIALS], const struct ranked *trials, size_t count);

#endif
