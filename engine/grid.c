#include "engine/grid.h"

#include <stdlib.h>
#include <string.h>

bool grid_extend(struct grid *grid, size_t frames, struct error *err)
{
    if (frames > grid->capacity) {
        const size_t capacity = grid->capacity ? frames + frames / 3 : frames;
        struct cell *cells = realloc(grid->cells, capacity * grid->states * sizeof *cells);
        if (!cells)
            return FAIL_MEMORY(err);
        grid->cells = cells;
        grid->capacity = capacity;
    }
    const size_t first_new = grid->frames;
    grid->frames = frames;
    grid_clear(grid, first_new);
    return true;
}

void grid_clear(struct grid *grid, size_t first_frame)
{
    const struct cell blank = {.score = GRID_BLANK};
    struct cell *cells = grid->cells;
    for (size_t i = first_frame * grid->states, end = grid->frames * grid->states; i < end; i++)
        memcpy(&cells[i], &blank, sizeof blank); /* whole, so that the loop is vectorised */
}

void grid_free(struct grid *grid)
{
    free(grid->cells);
    *grid = (struct grid){0};
}

float path_score(const uint16_t *ends, struct grid *grid)
{
    int sum = 0;
    for (size_t s = 0, t = 0; s < grid->states; s++)
        for (; t < ends[s]; t++)
            sum += grid_at(grid, t, s)->score;
    return (float)sum / GRID_SCALE;
}

void path_mend(uint16_t *ends, const struct grid *grid)
{
    ends[grid->states - 1] = (uint16_t)grid->frames;
    for (size_t s = 0, earliest = 1; s < grid->states; earliest = ends[s++] + 1U) {
        const size_t latest = grid->frames - (grid->states - 1 - s);
        ends[s] = (uint16_t)(ends[s] < earliest ? earliest : ends[s] > latest ? latest : ends[s]);
    }
}
