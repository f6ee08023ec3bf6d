/* Model evaluation, with one Gaussian or one output in each lane. */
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
    UNROLLED
    for (int distance = 1; distance < LANES; distance *= 2)
        best = lanes_max(best, lanes_exchange(best, distance));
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

/* Two vectors of outputs for this many rows fill the registers. */
enum { TILE_ROWS = LANES == 16 ? 12 : 6, PANEL = 2 * WIDEST };

static inline __attribute__((always_inline)) void dense_tile(float *out, const struct dense *layer,
                                                             size_t output, const float *in,
                                                             size_t stride, size_t rows)
{
    const float *weights = layer->weights + output / PANEL * PANEL * layer->inputs + output % PANEL;
    lanes sums[TILE_ROWS][2];
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        sums[row][0] = lanes_load(layer->bias + output);
        sums[row][1] = lanes_load(layer->bias + output + LANES);
    }
    for (size_t i = 0; i < layer->inputs; i++, weights += PANEL) {
        const lanes low = lanes_load(weights), high = lanes_load(weights + LANES);
        UNROLLED
        for (size_t row = 0; row < rows; row++) {
            sums[row][0] += low * in[row * stride + i];
            sums[row][1] += high * in[row * stride + i];
        }
    }
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        lanes_store(out + row * layer->outputs + output, sums[row][0]);
        lanes_store(out + row * layer->outputs + output + LANES, sums[row][1]);
    }
}

void LEVELLED(kernel_dense)(float *out, const struct dense *layer, const float *in, size_t stride,
                            size_t rows)
{
    for (size_t output = 0; output < layer->outputs; output += (size_t)2 * LANES) {
        size_t row = 0;
        for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
            dense_tile(out + row * layer->outputs, layer, output, in + row * stride, stride,
                       TILE_ROWS);
        for (; row + 3 <= rows; row += 3)
            dense_tile(out + row * layer->outputs, layer, output, in + row * stride, stride, 3);
        for (; row < rows; row++)
            dense_tile(out + row * layer->outputs, layer, output, in + row * stride, stride, 1);
    }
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
