/* Li's sequential decoder: a left-to-right HMM is decoded one boundary at a time, by Page's test
 * for a change from one state's distribution to the next one's. Only two states are live at once.
 *
 *     Σ R │╲                  R = log p₂ - log p₁                        (3)
 *         │ ╲        ╱
 *         │  ╲╱╲   ╱  T       ℓ, the last frame of p₁, is the minimum    (4)
 *         │     ╲╱            the change stands once n - ℓ ≥ tδ          (1)
 *         └──────ℓ────n       and T > 0                                  (2)
 */
#ifndef ENGINE_DETECTOR_H
#define ENGINE_DETECTOR_H

#include "engine/grid.h"

struct timing {
    uint8_t threshold; /* tδ for a change into this state */
    uint8_t overdue;   /* frames in it after which the path looks lost; 0 for never */
};

/* Zero is the initial state. */
struct detector {
    size_t state;   /* p₁; the states before it have their ends */
    size_t frame;   /* n, the last frame examined */
    size_t lowest;  /* ℓ */
    int rise;       /* T */
    size_t trusted; /* the path was last known good at this frame */
};

/* Starts looking for the change out of `state`, from where `ends` has it begin. */
void detector_resume(struct detector *detector, const uint16_t *ends, size_t state);

/* Examines one more frame, whose R is `ratio`, and returns whether the change stands. */
bool detector_step(struct detector *detector, int ratio, size_t threshold);

/* Examines the frames that the grid has gained. */
void detector_advance(struct detector *detector, uint16_t *ends, struct grid *grid,
                      const struct timing *timings);

/* Completes the path at the grid's last frame. It needs at least as many frames as states. */
void detector_finish(struct detector *detector, uint16_t *ends, struct grid *grid,
                     const struct timing *timings);

#endif
