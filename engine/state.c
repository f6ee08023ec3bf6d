#include "engine/state.h"

#include <math.h>

union word {
    float value;
    uint32_t bits;
};

/* Packs one dimension's terms, and returns its part of the constant. That is worked out from the
 * rounded terms, which so describe a true Gaussian within 0.4% of the one given. */
static float compile_terms(uint32_t *out, float mean, float variance)
{
    const uint32_t half = ((union word){-0.5F / variance}.bits + 0x8000) >> 16;
    const float precision = -2 * (union word){.bits = half << 16}.value;
    /* The offset keeps a mean of zero from making a subnormal word, which is slow. */
    const uint32_t wanted = (union word){mean * precision + 1e-20F}.bits;
    *out = ((wanted - half + 0x8000) & 0xffff0000) | half;
    const float linear = (union word){.bits = *out}.value;
    return 0.5F * (logf(precision / (2 * (float)M_PI)) - linear * linear / precision);
}

void state_compile(struct state *out, const struct gaussians *gaussians, size_t dimensions)
{
    *out = (struct state){0};
    for (size_t k = 0; k < MIXTURE; k++) {
        const struct gaussian *g = &gaussians->at[k];
        out->constants[k] = g->weight > 0 ? logf(g->weight) : -1e9F;
        for (size_t d = 0; d < dimensions && g->weight > 0; d++)
            out->constants[k] += compile_terms(&out->terms[d].words[k], g->mean[d], g->variance[d]);
    }
}

void statistics_add(struct statistics *restrict statistics, const float posteriors[MIXTURE],
                    const struct features *restrict x)
{
    for (size_t k = 0; k < MIXTURE; k++) {
        if (posteriors[k] < 0.01F)
            continue;
        const float share = posteriors[k];
        statistics->count[k] += share;
        for (size_t d = 0; d < MAX_FEATURES; d++) {
            statistics->sum[k][d] += share * x->at[d];
            statistics->squares[k][d] += share * x->at[d] * x->at[d];
        }
    }
}

void statistics_merge(struct statistics *into, const struct statistics *from)
{
    for (size_t k = 0; k < MIXTURE; k++) {
        into->count[k] += from->count[k];
        for (size_t d = 0; d < MAX_FEATURES; d++) {
            into->sum[k][d] += from->sum[k][d];
            into->squares[k][d] += from->squares[k][d];
        }
    }
}

/* The halves move apart along a direction that differs from one split to the next. */
static void split(struct gaussian *from, struct gaussian *to, size_t turn)
{
    from->weight /= 2;
    *to = *from;
    for (size_t d = 0; d < MAX_FEATURES; d++) {
        const float step = (__builtin_parityl(d & turn) ? -0.2F : 0.2F) * sqrtf(from->variance[d]);
        from->mean[d] += step;
        to->mean[d] -= step;
    }
}

void gaussians_update(struct gaussians *gaussians, const struct statistics *statistics,
                      const float variance_floor[MAX_FEATURES], double least, size_t wanted)
{
    double total = 0;
    for (size_t k = 0; k < MIXTURE; k++)
        total += statistics->count[k] >= least ? statistics->count[k] : 0;
    if (total == 0)
        return;

    size_t live = 0;
    *gaussians = (struct gaussians){0};
    for (size_t k = 0; k < MIXTURE; k++) {
        const double count = statistics->count[k];
        if (count < least)
            continue;
        struct gaussian *g = &gaussians->at[live++];
        g->weight = (float)(count / total);
        for (size_t d = 0; d < MAX_FEATURES; d++) {
            const double mean = statistics->sum[k][d] / count;
            g->mean[d] = (float)mean;
            g->variance[d] =
                fmaxf((float)(statistics->squares[k][d] / count - mean * mean), variance_floor[d]);
        }
    }
    for (; live < wanted; live++) {
        struct gaussian *heaviest = gaussians->at;
        for (size_t k = 1; k < live; k++)
            heaviest = gaussians->at[k].weight > heaviest->weight ? &gaussians->at[k] : heaviest;
        if (heaviest->weight * total < 3 * least)
            break;
        split(heaviest, &gaussians->at[live], live);
    }
}
