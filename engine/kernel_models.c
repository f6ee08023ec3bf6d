/* Model evaluation, with one Gaussian or one state in each lane. */
#include "engine/lanes.h"

enum { MIXTURE_VECTORS = MIXTURE / LANES };

/* linear + quadratic x */
static inline lanes factor(const uint32_t *words, float x)
{
    uint32_t __attribute__((vector_size(sizeof(lanes)))) both;
    memcpy(&both, words, sizeof both);
    return (lanes)both + (lanes)(both << 16) * x;
}

float LEVELLED(kernel_mixture)(float posteriors[MIXTURE], const float constants[MIXTURE],
                               const struct mixture_terms *terms, const float *x, size_t dimensions)
{
    /* Even and odd dimensions add up apart, which halves the chain of dependent additions. */
    lanes even[MIXTURE_VECTORS], odd[MIXTURE_VECTORS] = {0};
    memcpy(even, constants, sizeof even);
    for (size_t d = 0; d < dimensions; d += 2) {
        UNROLLED
        for (size_t v = 0; v < MIXTURE_VECTORS; v++) {
            even[v] += factor(terms[d].words + v * LANES, x[d]) * x[d];
            odd[v] += factor(terms[d + 1].words + v * LANES, x[d + 1]) * x[d + 1];
        }
    }

    lanes best = even[0] + odd[0], sum = {0};
    UNROLLED
    for (size_t v = 0; v < MIXTURE_VECTORS; v++) {
        even[v] += odd[v];
        best = lanes_max(best, even[v]);
    }
    best = lanes_greatest(best);
    UNROLLED
    for (size_t v = 0; v < MIXTURE_VECTORS; v++) {
        even[v] = lanes_exp(even[v] - best);
        sum += even[v];
    }
    sum = lanes_sum(sum);
    const lanes scale = 1 / sum;
    UNROLLED
    for (size_t v = 0; v < MIXTURE_VECTORS; v++)
        lanes_store(posteriors + v * LANES, even[v] * scale);
    return (best + lanes_log(sum))[0];
}

float LEVELLED(kernel_gain)(const float posteriors[MIXTURE], const struct shift *shifts,
                            size_t count, const float x[SHIFT_DIMENSIONS])
{
    lanes slope[SHIFT_DIMENSIONS / LANES] = {0}, sum = {0};
    float bias = 0;
    for (const struct shift *shift = shifts; shift < shifts + count; shift++) {
        const float share = posteriors[shift->gaussian];
        bias += share * shift->bias;
        UNROLLED
        for (size_t v = 0; v < SHIFT_DIMENSIONS / LANES; v++)
            slope[v] += lanes_widen(shift->slope + v * LANES) * share;
    }
    UNROLLED
    for (size_t v = 0; v < SHIFT_DIMENSIONS / LANES; v++)
        sum += slope[v] * lanes_load(x + v * LANES);
    return bias + lanes_sum(sum)[0] / SHIFT_SCALE;
}

void LEVELLED(kernel_step)(float *now, uint8_t *moves, const float *before, size_t count,
                           float skip_cost)
{
    for (size_t s = 0; s < count; s += LANES) {
        const lanes stay = lanes_load(before + s), step = lanes_load(before + s - 1);
        const lanes skip = lanes_load(before + s - 2) - skip_cost, near = lanes_max(step, stay);
        const lane_bits skipped = skip > near;
        lanes_narrow(moves + s, (skipped & 2) | (~skipped & (step > stay) & 1));
        lanes_store(now + s, lanes_load(now + s) + lanes_max(skip, near));
    }
}
