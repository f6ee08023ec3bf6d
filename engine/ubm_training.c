#include "engine/ubm_training.h"

#include "base/random.h"

#include <stdlib.h>

enum {
    ROUNDS_PER_SIZE = 4,
    LAST_ROUNDS = 8,
    LEAST_FRAMES = 5,           /* of a Gaussian that is kept */
    FRAMES_PER_GAUSSIAN = 2000, /* in a round */
    POWER_ROUNDS = 12,
};

static const float least_variance = 0.02F;

static void gather(struct statistics statistics[UBM_GROUPS], const struct ubm *ubm,
                   const struct features *x)
{
    float posteriors[UBM_GROUPS][MIXTURE], total = 0;
    ubm_posteriors(posteriors, ubm, x);
    for (size_t group = 0; group < UBM_GROUPS; group++)
        total += features_sum(posteriors[group], MIXTURE);
    for (size_t group = 0; group < UBM_GROUPS; group++) {
        for (size_t k = 0; k < MIXTURE; k++)
            posteriors[group][k] /= total;
        statistics_add(&statistics[group], posteriors[group], x);
    }
}

/* A group that wins hardly any frames could never grow, so it takes half of the heaviest's. */
static void revive(struct ubm *ubm, size_t group)
{
    float *weights = ubm->log_weights;
    size_t heaviest = 0;
    for (size_t other = 1; other < UBM_GROUPS; other++)
        heaviest = weights[other] > weights[heaviest] ? other : heaviest;
    weights[group] = weights[heaviest] -= logf(2);
    ubm->groups[group] = ubm->groups[heaviest];
    for (struct gaussian *g = ubm->groups[group].at; g < ubm->groups[group].at + MIXTURE; g++)
        g->mean[group] += sqrtf(g->variance[group]) / 4;
}

static void update(struct ubm *ubm, const struct statistics statistics[UBM_GROUPS], size_t frames,
                   size_t wanted)
{
    float floors[MAX_FEATURES];
    for (size_t d = 0; d < MAX_FEATURES; d++)
        floors[d] = least_variance;
    for (size_t group = 0; group < UBM_GROUPS; group++) {
        double count = 1;
        for (size_t k = 0; k < MIXTURE; k++)
            count += statistics[group].count[k];
        ubm->log_weights[group] = (float)log(count / (double)frames);
        gaussians_update(&ubm->groups[group], &statistics[group], floors, LEAST_FRAMES, wanted);
    }
    for (size_t group = 0; wanted < MIXTURE && group < UBM_GROUPS; group++)
        if (ubm->log_weights[group] < logf(0.2F / UBM_GROUPS))
            revive(ubm, group);
    ubm_compile(ubm);
}

static void start(struct ubm *ubm, const struct features *frames, size_t count, uint64_t *random)
{
    *ubm = (struct ubm){0};
    for (size_t group = 0; group < UBM_GROUPS; group++) {
        const struct features *x = &frames[random_next(random) % count];
        struct gaussian *g = ubm->groups[group].at;
        g->weight = 1;
        for (size_t d = 0; d < MAX_FEATURES; d++) {
            g->mean[d] = x->at[d] / 4;
            g->variance[d] = 1;
        }
    }
    ubm_compile(ubm);
}

bool ubm_train(struct ubm *out, const struct features *frames, size_t count, struct error *err)
{
    struct statistics *statistics = malloc(UBM_GROUPS * sizeof *statistics);
    if (!statistics)
        return FAIL_MEMORY(err);
    uint64_t random = 0;
    start(out, frames, count, &random);
    for (size_t size = 1; size <= MIXTURE; size *= 2) {
        const size_t wanted = FRAMES_PER_GAUSSIAN * size * UBM_GROUPS;
        const size_t drawn = wanted < count ? wanted : count;
        for (size_t left = size < MIXTURE ? ROUNDS_PER_SIZE : LAST_ROUNDS; left; left--) {
            memset(statistics, 0, UBM_GROUPS * sizeof *statistics);
            for (size_t i = 0; i < drawn; i++)
                gather(statistics, out, &frames[random_next(&random) % count]);
            update(out, statistics, drawn, left == 1 && size < MIXTURE ? 2 * size : size);
        }
    }
    free(statistics);
    for (size_t k = 0; k < UBM_SIZE; k++)
        if (!(ubm_gaussian(out, k)->weight > 0))
            return FAIL(err, ERROR_INVALID, "there is too little speech for %d Gaussians",
                        UBM_SIZE);
    return true;
}

/* ---- Axes ---- */

typedef float vector[SUPERVECTOR];

static float dot(const vector a, const vector b)
{
    float sums[WIDEST] = {0};
    for (size_t i = 0; i < SUPERVECTOR; i += WIDEST)
        for (size_t lane = 0; lane < WIDEST; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    return features_sum(sums, WIDEST);
}

static void add(float *restrict to, const float *restrict from, float factor)
{
    for (size_t i = 0; i < SUPERVECTOR; i++)
        to[i] += factor * from[i];
}

static void project_out(vector v, vector *axes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add(v, axes[i], -dot(v, axes[i]));
}

/* Returns the length that it had. */
static float normalise(vector v)
{
    const float length = sqrtf(dot(v, v)) + 1e-20F;
    for (size_t i = 0; i < SUPERVECTOR; i++)
        v[i] /= length;
    return length;
}

/* Orthogonal iteration. Axes `first` to `end` become the rows' principal ones beside the axes
 * before them, and `variances` gets the rows' mean square along each. `next` is scratch. */
static void find_axes(vector *axes, float *variances, size_t first, size_t end, vector *rows,
                      size_t count, vector *next)
{
    for (size_t i = first; i < end; i++)
        memcpy(axes[i], rows[(i - first) * count / (end - first)], sizeof(vector));
    for (size_t round = 0; round < POWER_ROUNDS; round++) {
        memset(next, 0, end * sizeof *next);
        for (size_t row = 0; row < count; row++)
            for (size_t i = first; i < end; i++)
                add(next[i], rows[row], dot(rows[row], axes[i]) / (float)count);
        for (size_t i = first; i < end; i++) {
            project_out(next[i], axes, i);
            variances[i] = normalise(next[i]);
            memcpy(axes[i], next[i], sizeof(vector));
        }
    }
}

/* Leaves each call as its difference from its speaker's mean. */
static void separate(vector *means, vector *calls, const size_t *starts, size_t speakers)
{
    for (size_t s = 0; s < speakers; s++) {
        for (size_t i = starts[s]; i < starts[s + 1]; i++) {
            normalise(calls[i]);
            add(means[s], calls[i], 1 / (float)(starts[s + 1] - starts[s]));
        }
        for (size_t i = starts[s]; i < starts[s + 1]; i++)
            add(calls[i], means[s], -1);
    }
}

/* The mean square of strangers' scores, once the cohort's axes are taken out too. */
static float remaining_variance(vector *means, size_t speakers, vector *axes)
{
    float sum = 0;
    for (size_t i = 0; i < speakers; i++) {
        project_out(means[i], axes, AXES);
        sum += i ? powf(dot(means[i], means[i - 1]), 2) : 0;
    }
    return sum / (float)(speakers - 1);
}

bool world_train_axes(struct world *world, float (*calls)[SUPERVECTOR], const size_t *starts,
                      size_t speakers, struct error *err)
{
    vector *means = calloc(speakers + 2UL * AXES, sizeof *means);
    if (!means)
        return FAIL_MEMORY(err);
    vector *axes = means + speakers, *scratch = axes + AXES;
    float variances[AXES];
    separate(means, calls, starts, speakers);
    for (size_t i = 0; i < speakers; i++)
        add(axes[0], means[i], 1);
    normalise(axes[0]);
    find_axes(axes, variances, 1, NUISANCE_AXES, calls, starts[speakers], scratch);
    for (size_t i = 0; i < speakers; i++) {
        project_out(means[i], axes, NUISANCE_AXES);
        normalise(means[i]);
    }
    find_axes(axes, variances, NUISANCE_AXES, AXES, means, speakers, scratch);
    memcpy(world->variances, variances + NUISANCE_AXES, COHORT_AXES * sizeof *variances);
    world->variances[COHORT_AXES] = remaining_variance(means, speakers, axes);
    for (size_t i = 0; i < AXES; i++)
        vector_encode(&world->axes[i], axes[i]);
    free(means);
    return true;
}
