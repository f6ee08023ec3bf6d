#include "engine/detector.h"

#include "engine/viterbi.h"

enum { WIDER_STATES = 6, WIDER_FRAMES = 50, WIDER_BEAM = 25 /* nats */ };

static size_t start_of(const uint16_t *ends, size_t state)
{
    return state ? ends[state - 1] : 0;
}

void detector_resume(struct detector *d, const uint16_t *ends, size_t state)
{
    const size_t start = start_of(ends, state);
    *d = (struct detector){state, start, start, 0, start > d->trusted ? start : d->trusted};
}

static void change(struct detector *d, uint16_t *ends)
{
    ends[d->state] = (uint16_t)(d->lowest + 1);
    detector_resume(d, ends, d->state + 1);
}

/* A change that was missed leaves the detector waiting for a sound that has
 * passed. So when a state outstays its time, it and the next few are searched in full. */
static void look_wider(struct detector *d, uint16_t *ends, struct grid *grid)
{
    const size_t start = start_of(ends, d->state);
    const size_t first = d->frame - start > WIDER_FRAMES ? d->frame - WIDER_FRAMES : start;
    const size_t state =
        viterbi_onward(ends, grid, d->state, WIDER_STATES, first, d->frame, WIDER_BEAM);
    d->trusted = d->frame;
    if (state != d->state)
        detector_resume(d, ends, state);
}

bool detector_step(struct detector *d, int ratio, size_t threshold)
{
    const size_t n = ++d->frame;
    d->rise += ratio; /* (2) */
    if (d->rise > 0)
        return n - d->lowest >= threshold; /* (1) */
    d->rise = 0;
    d->lowest = n; /* (4) */
    return false;
}

void detector_advance(struct detector *d, uint16_t *ends, struct grid *grid,
                      const struct timing *timings)
{
    while (d->state + 1 < grid->states && d->frame + 1 < grid->frames) {
        const size_t n = d->frame + 1, overdue = timings[d->state].overdue;
        const struct cell p1 = *grid_at(grid, n, d->state), p2 = *grid_at(grid, n, d->state + 1);
        if (detector_step(d, p2.score - p1.score /* (3) */, timings[d->state + 1].threshold))
            change(d, ends);
        else if (!d->rise && overdue && n >= d->trusted + overdue)
            look_wider(d, ends, grid);
    }
}

void detector_finish(struct detector *d, uint16_t *ends, struct grid *grid,
                     const struct timing *timings)
{
    /* No more frames can confirm a change, so one that has begun stands. */
    detector_advance(d, ends, grid, timings);
    while (d->rise > 0) {
        change(d, ends);
        detector_advance(d, ends, grid, timings);
    }
    /* States that were never reached take the last frames, one each. */
    for (size_t s = d->state; s < grid->states; s++)
        ends[s] = (uint16_t)grid->frames;
    path_mend(ends, grid);
}
