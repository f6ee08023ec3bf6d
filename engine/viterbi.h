/* Viterbi's search, over the whole grid or a part of it. */
#ifndef ENGINE_VITERBI_H
#define ENGINE_VITERBI_H

#include "engine/grid.h"

#include <math.h>

/* A beam drops hypotheses that are more than so many nats behind the best. This one drops none. */
#define FULL_SEARCH 1e7F

/* The best path through the whole grid, which needs at least as many frames as states. */
void viterbi_whole(uint16_t *ends, struct grid *grid, float beam);

/* Improves a rough path, moving no end by more than `slack` frames. */
void viterbi_near(uint16_t *ends, struct grid *grid, size_t slack);

/* The best way on from being in `state` at frame `first`, up to frame `last` and through at most
 * `span` states. Sets the ends of the states that it leaves, and returns the one that it is in. */
size_t viterbi_onward(uint16_t *ends, struct grid *grid, size_t state, size_t span, size_t first,
                      size_t last, float beam);

#endif
