#include "engine/search.h"

#include "base/bytes.h"
#include "engine/viterbi.h"

#include <string.h>
#include <strings.h>

enum { BEAM = 110 }; /* nats */

bool search_parse(enum search *out, const char *name, struct error *err)
{
    static const char *const names[] = {[SEARCH_SEQUENTIAL] = "sequential",
                                        [SEARCH_VITERBI] = "viterbi",
                                        [SEARCH_PAPER] = "paper",
                                        [SEARCH_BEAM] = "beam"};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (!strcasecmp(name, names[i])) {
            *out = (enum search)i;
            return true;
        }
    }
    return FAIL(err, ERROR_INVALID,
                "unknown decoder \"%s\": choose sequential, viterbi, paper or beam", name);
}

/* Section 2: the largest threshold fills the grid, and the others mostly walk what it saved. */
static void best_of_thresholds(uint16_t *ends, struct grid *grid)
{
    uint16_t trial[MAX_LINKS];
    struct timing timings[MAX_LINKS];
    float best = -INFINITY;
    for (uint8_t threshold = 6; threshold >= 2; threshold -= 2) {
        for (size_t s = 0; s < grid->states; s++)
            timings[s] = (struct timing){.threshold = threshold};
        detector_finish(&(struct detector){0}, trial, grid, timings);
        const float score = path_score(trial, grid);
        if (score > best) {
            best = score;
            memcpy(ends, trial, grid->states * sizeof *ends);
        }
    }
}

void search_path(uint16_t *ends, struct grid *grid, enum search search,
                 const struct timing *timings)
{
    if (search == SEARCH_SEQUENTIAL)
        detector_finish(&(struct detector){0}, ends, grid, timings);
    else if (search == SEARCH_PAPER)
        best_of_thresholds(ends, grid);
    else
        viterbi_whole(ends, grid, search == SEARCH_BEAM ? BEAM : FULL_SEARCH);
}
