/* The saved grid of figure 1c: log-likelihoods by frame and state, each evaluated at most once and
 * only when a search asks for it. Several searches can so share one grid.
 *
 * A path through it is where each state ends: state i has the frames from ends[i - 1] up to
 * ends[i], and has at least one. */
#ifndef ENGINE_GRID_H
#define ENGINE_GRID_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
    MAX_LINKS = 3 * 200 + 2, /* the states of the longest phrase, with its two silences */
    GRID_SCALE = 8,          /* fixed point, so that every search adds up a path alike */
    GRID_BLANK = -8192,
};

struct cell {
    int16_t score : 14;
    uint16_t paused : 1;  /* silence emitted it */
    uint16_t entered : 1; /* Viterbi's back-pointer: the best way here changed state */
};

struct grid {
    size_t states, frames;
    struct cell (*evaluate)(void *context, size_t frame, size_t state);
    void *context;
    size_t evaluated; /* grid points so far */
    size_t capacity;
    struct cell *cells;
};

/* Set `states`, `evaluate` and `context`, and then add frames with this. */
bool grid_extend(struct grid *grid, size_t frames, struct error *err);
void grid_clear(struct grid *grid, size_t first_frame);
void grid_free(struct grid *grid);

static inline struct cell grid_cell(float nats, bool paused)
{
    const float bounded = nats > 1000 ? 1000 : nats > -1000 ? nats : -1000;
    return (struct cell){(int16_t)(GRID_SCALE * bounded), paused, false};
}

static inline struct cell *grid_at(struct grid *grid, size_t frame, size_t state)
{
    struct cell *cell = &grid->cells[frame * grid->states + state];
    if (cell->score == GRID_BLANK) {
        *cell = grid->evaluate(grid->context, frame, state);
        grid->evaluated++;
    }
    return cell;
}

/* The sum of a path's cells, in nats. */
float path_score(const uint16_t *ends, struct grid *grid);

/* Moves ends as little as it takes to make them a path through the whole grid. */
void path_mend(uint16_t *ends, const struct grid *grid);

#endif
