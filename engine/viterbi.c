#include "engine/viterbi.h"

#include <limits.h>

enum { IMPOSSIBLE = -(1 << 30) };

/* In nats. Every whole path pays it equally often, but it keeps a partial one that has raced ahead
 * on a few lucky frames from pruning the right one. */
enum { CHANGE_COST = 8 };

struct trellis {
    struct grid *grid;
    size_t low, high, best; /* the live states, and the likeliest of them */
    int scores[MAX_LINKS];
};

static void begin(struct trellis *v, struct grid *grid, size_t state)
{
    v->grid = grid;
    v->low = v->high = v->best = state;
    v->scores[state] = 0;
}

/* Moves on to frame t, in which only the states from `low` to `high` are allowed. */
static void step(struct trellis *v, size_t t, size_t low, size_t high, float beam)
{
    const size_t earlier_low = v->low;
    if (v->high < high)
        v->scores[++v->high] = IMPOSSIBLE;
    v->low = low > v->low ? low : v->low;
    size_t best = v->high;
    int most = INT_MIN;
    for (size_t s = v->high + 1, lowest = v->low; s-- > lowest;) {
        const int entering =
            s > earlier_low ? v->scores[s - 1] - CHANGE_COST * GRID_SCALE : IMPOSSIBLE;
        struct cell *cell = grid_at(v->grid, t, s);
        const int staying = v->scores[s];
        const int score = (entering > staying ? entering : staying) + cell->score;
        cell->entered = entering > staying;
        v->scores[s] = score;
        best = score > most ? s : best;
        most = score > most ? score : most;
    }
    v->best = best;
    const int cut = most - (int)(beam * GRID_SCALE);
    while (v->scores[v->low] < cut)
        v->low++;
    while (v->scores[v->high] < cut)
        v->high--;
}

static void trace(uint16_t *ends, struct grid *grid, size_t first_state, size_t state, size_t t)
{
    for (; state > first_state; t--)
        if (grid_at(grid, t, state)->entered)
            ends[--state] = (uint16_t)t;
}

void viterbi_whole(uint16_t *ends, struct grid *grid, float beam)
{
    const size_t last = grid->states - 1, spare = grid->frames - grid->states;
    struct trellis v;
    begin(&v, grid, 0);
    for (size_t t = 1; t < grid->frames; t++)
        step(&v, t, t > spare ? t - spare : 0, last, beam); /* a lower one could never finish */
    ends[last] = (uint16_t)grid->frames;
    trace(ends, grid, 0, last, grid->frames - 1);
}

void viterbi_near(uint16_t *ends, struct grid *grid, size_t slack)
{
    const size_t last = grid->states - 1;
    struct trellis v;
    path_mend(ends, grid);
    begin(&v, grid, 0);
    for (size_t t = 1, low = 0, high = 0; t < grid->frames; t++) {
        while (ends[low] + slack <= t)
            low++;
        while (high < last && ends[high] <= t + slack)
            high++;
        step(&v, t, low, high, FULL_SEARCH);
    }
    trace(ends, grid, 0, last, grid->frames - 1);
}

size_t viterbi_onward(uint16_t *ends, struct grid *grid, size_t state, size_t span, size_t first,
                      size_t last, float beam)
{
    const size_t high = (state + span < grid->states ? state + span : grid->states) - 1;
    struct trellis v;
    begin(&v, grid, state);
    for (size_t t = first + 1; t <= last; t++)
        step(&v, t, state, high, beam);
    trace(ends, grid, state, v.best, last);
    return v.best;
}
