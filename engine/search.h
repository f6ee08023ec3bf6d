/* The ways to find a path through a left-to-right HMM. */
#ifndef ENGINE_SEARCH_H
#define ENGINE_SEARCH_H

#include "engine/detector.h"

enum search {
    SEARCH_SEQUENTIAL, /* change detection with per-state time thresholds, widened when in doubt */
    SEARCH_VITERBI,    /* the full search: the reference */
    SEARCH_PAPER,      /* Li's detector as published: the best of time thresholds 6, 4 and 2 */
    SEARCH_BEAM,       /* Viterbi with beam pruning */
};

/* Reads "sequential", "viterbi", "paper" or "beam". */
bool search_parse(enum search *out, const char *name, struct error *err);

/* Finds a path through the whole grid, which needs at least as many frames as states. Only the
 * sequential search reads `timings`. */
void search_path(uint16_t *ends, struct grid *grid, enum search search,
                 const struct timing *timings);

#endif
