#include "engine/target.h"

#include "engine/decoding.h"
#include "engine/viterbi.h"

#include <math.h>
#include <stdlib.h>

enum { SLACK = 2 }; /* frames that an end may move once the detector has placed it */

void spread_estimate(struct spread *out, const struct phone_set *set)
{
    out->constant = 0;
    for (size_t d = 0; d < TARGET_FEATURES; d++) {
        float variance = 0;
        for (size_t s = 0; s < SILENCE; s++)
            for (size_t k = 0; k < MIXTURE; k++)
                variance += set->gaussians[s].at[k].weight * set->gaussians[s].at[k].variance[d];
        variance = fmaxf(variance / SILENCE, 1e-6F);
        out->precision[d] = 1 / sqrtf(variance);
        out->constant -= 0.5F * logf(2 * (float)M_PI * variance);
    }
}

size_t target_state_fit(float out[TARGET_MIXTURE], const struct target_state *state,
                        const struct whitened *x)
{
    size_t best = 0;
    for (size_t k = 0; k < TARGET_MIXTURE; k++) {
        float sums[8] = {0}; /* apart, so that they can fill a vector */
        for (size_t d = 0; d < TARGET_FEATURES; d += COUNT(sums)) {
            for (size_t i = 0; i < COUNT(sums); i++) {
                const float offset = x->at[d + i] - (float)state->means[k][d + i];
                sums[i] += offset * offset;
            }
        }
        float distance = 0;
        for (size_t i = 0; i < COUNT(sums); i++)
            distance += sums[i];
        out[k] = ((float)state->log_weights[k] - distance / (2 * TARGET_SCALE)) / TARGET_SCALE;
        best = out[k] > out[best] ? k : best;
    }
    return best;
}

static struct cell evaluate(void *context, size_t t, size_t state)
{
    const struct target_decoding *d = context;
    float fits[TARGET_MIXTURE], sum = 0;
    const float best = fits[target_state_fit(fits, &d->target->states[state], &d->frames[t])];
    for (size_t k = 0; k < TARGET_MIXTURE; k++)
        sum += expf(fits[k] - best);
    return grid_cell(d->constant + best + logf(sum), false);
}

/* These states are sharper than phone states, so a change takes longer to trust. */
static struct timing timing_of(const struct target_state *state)
{
    const float stay = (float)state->stay / STAY_SCALE;
    return (struct timing){.threshold = (uint8_t)fminf(1 + 0.6F * stay, 8),
                           .overdue = (uint8_t)fminf(3 + 1.5F * stay, 20)};
}

bool target_decoding_start(struct target_decoding *out, const struct target *target,
                           const struct spread *spread, struct decoding *speech, struct error *err)
{
    const size_t frames = speech->grid.frames;
    *out = (struct target_decoding){
        .target = target,
        .constant = spread->constant,
        .frames = malloc(frames * sizeof *out->frames),
        .grid = {.states = target->length, .evaluate = evaluate, .context = out},
        .ends = malloc(target->length * sizeof *out->ends),
        .timings = malloc(target->length * sizeof *out->timings)};
    if (!out->frames || !out->ends || !out->timings)
        return FAIL_MEMORY(err);
    for (size_t t = 0; t < frames; t++) {
        const struct features *x = decoding_features(speech, t);
        for (size_t d = 0; d < TARGET_FEATURES; d++)
            out->frames[t].at[d] = TARGET_SCALE * spread->precision[d] * x->at[d];
    }
    for (size_t s = 0; s < target->length; s++)
        out->timings[s] = timing_of(&target->states[s]);
    return grid_extend(&out->grid, frames, err);
}

void target_decoding_free(struct target_decoding *d)
{
    grid_free(&d->grid);
    free(d->frames);
    free(d->ends);
    free(d->timings);
    *d = (struct target_decoding){0};
}

/* A detector that changed too soon, or too late, has to rush through some pair of states. */
static bool looks_lost(const uint16_t *ends, size_t states, const struct timing *timings)
{
    for (size_t s = 1; s < states; s++) {
        const int frames = ends[s] - (s > 1 ? ends[s - 2] : 0);
        if (5 * frames < 3 * (timings[s - 1].threshold + timings[s].threshold))
            return true;
    }
    return false;
}

void target_search(uint16_t *ends, struct grid *grid, enum search search,
                   const struct timing *timings)
{
    search_path(ends, grid, search, timings);
    if (search != SEARCH_SEQUENTIAL)
        return;
    if (looks_lost(ends, grid->states, timings))
        search_path(ends, grid, SEARCH_BEAM, NULL);
    else
        viterbi_near(ends, grid, SLACK);
}
