/* A network's layer in bytes, with one output in each lane. Every level adds the same integers. */
#include "engine/lanes.h"

#include <math.h>

/* Two vectors of outputs for this many rows fill the registers. */
enum { TILE_ROWS = LANES == 16 ? 12 : 4 };

/* Rows of inputs, each as `low + step × code`. */
struct tile {
    float low[TILE_ROWS], step[TILE_ROWS];
    uint8_t codes[DENSE_MAX_INPUTS / WIDEST][TILE_ROWS][WIDEST];
};

static void quantise(struct tile *tile, size_t row, const float *in, size_t count)
{
    lanes high = lanes_load(in), depth = -high;
    for (size_t i = LANES; i < count; i += LANES) {
        high = lanes_max(high, lanes_load(in + i));
        depth = lanes_max(depth, -lanes_load(in + i));
    }
    const float low = -lanes_greatest(depth)[0], range = lanes_greatest(high)[0] - low;
    const float scale = DENSE_LEVELS / (range + 1e-20F);
    tile->low[row] = low;
    tile->step[row] = range / DENSE_LEVELS;
    for (size_t i = 0; i < count; i += LANES)
        lanes_narrow(&tile->codes[i / WIDEST][row][i % WIDEST],
                     __builtin_convertvector((lanes_load(in + i) - low) * scale + 0.5F, lane_bits));
}

static inline __attribute__((always_inline)) void
multiply(float *out, const struct dense *layer, size_t output, const struct tile *tile, size_t rows)
{
    const int8_t *weights =
        layer->weights + output / PANEL * PANEL * layer->inputs + output % PANEL * QUAD;
    lane_bits sums[TILE_ROWS][2];
    UNROLLED
    for (size_t row = 0; row < rows; row++)
        sums[row][0] = sums[row][1] = (lane_bits){0};
    for (size_t i = 0; i < layer->inputs; i += QUAD, weights += (size_t)PANEL * QUAD) {
        lane_bits first, second;
        memcpy(&first, weights, sizeof first);
        memcpy(&second, weights + sizeof first, sizeof second);
        UNROLLED
        for (size_t row = 0; row < rows; row++) {
            int32_t quad;
            memcpy(&quad, &tile->codes[i / WIDEST][row][i % WIDEST], sizeof quad);
            sums[row][0] = lanes_dot(sums[row][0], first, quad + (lane_bits){0});
            sums[row][1] = lanes_dot(sums[row][1], second, quad + (lane_bits){0});
        }
    }
    UNROLLED
    for (size_t row = 0; row < rows; row++) {
        UNROLLED
        for (size_t half = 0; half < 2; half++) {
            const size_t at = output + half * LANES;
            const lanes sum = __builtin_convertvector(sums[row][half], lanes) * tile->step[row] +
                              lanes_load(layer->totals + at) * tile->low[row];
            lanes_store(out + row * layer->outputs + at,
                        lanes_load(layer->bias + at) + sum * lanes_load(layer->steps + at));
        }
    }
}

static inline __attribute__((always_inline)) void apply(float *out, const struct dense *layer,
                                                        struct tile *tile, const float *in,
                                                        size_t stride, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        quantise(tile, row, in + row * stride, layer->inputs);
    for (size_t output = 0; output < layer->outputs; output += (size_t)2 * LANES)
        multiply(out, layer, output, tile, rows);
}

void LEVELLED(kernel_dense)(float *out, const struct dense *layer, const float *in, size_t stride,
                            size_t rows)
{
    struct tile tile;
    size_t row = 0;
    for (; row + TILE_ROWS <= rows; row += TILE_ROWS)
        apply(out + row * layer->outputs, layer, &tile, in + row * stride, stride, TILE_ROWS);
    for (; row + 3 <= rows; row += 3)
        apply(out + row * layer->outputs, layer, &tile, in + row * stride, stride, 3);
    for (; row < rows; row++)
        apply(out + row * layer->outputs, layer, &tile, in + row * stride, stride, 1);
}

/* A plane in bytes, with a border of zeros wide enough that no window leaves it. */
struct bordered {
    uint8_t *codes;
    size_t pitch; /* bytes in a row */
    float low, step;
};

static void quantise_plane(struct bordered *out, struct plane in, struct window window)
{
    const size_t width = in.bands * in.channels, count = in.rows * width;
    lanes high = {0}, depth = {0};
    for (size_t i = 0; i < count; i += LANES) {
        const lanes units = lanes_load(in.units + (i + LANES < count ? i : count - LANES));
        high = lanes_max(high, units);
        depth = lanes_max(depth, -units);
    }
    /* Zero must have a code of its own, which may take one more step. */
    const float lowest = lanes_greatest(depth)[0], range = lanes_greatest(high)[0] + lowest;
    const float scale = (DENSE_LEVELS - 1) / (range + 1e-20F), zero = ceilf(lowest * scale);
    out->step = 1 / scale;
    out->low = -zero * out->step;
    memset(out->codes, (int)zero, (in.rows + window.rows) * out->pitch);
    uint8_t *to =
        out->codes + (window.rows - 1) / 2 * out->pitch + (window.bands - 1) / 2 * in.channels;
    for (const float *row = in.units; row < in.units + count; row += width, to += out->pitch) {
        for (size_t i = 0; i < width; i += LANES) {
            const size_t at = i + LANES < width ? i : width - LANES;
            lanes_narrow(to + at, __builtin_convertvector(
                                      lanes_load(row + at) * scale + (zero + 0.5F), lane_bits));
        }
    }
}

void LEVELLED(kernel_convolve)(struct plane out, const struct dense *layer, struct plane in,
                               struct window window, uint8_t *codes)
{
    enum { PIECE = 8 };
    struct bordered plane = {.codes = codes, .pitch = (in.bands + window.bands) * in.channels};
    quantise_plane(&plane, in, window);
    const size_t places = out.rows * out.bands, run = window.bands * in.channels;
    struct tile tile;
    for (size_t place = 0, t = 0, band = 0; place < places;) {
        const size_t rows = places - place < TILE_ROWS ? 1 : TILE_ROWS;
        for (size_t row = 0; row < rows; row++) {
            const uint8_t *from = codes + (t * plane.pitch + band * in.channels) * window.stride;
            for (size_t i = 0; i < layer->inputs; from += plane.pitch)
                for (size_t k = 0; k < run; k += PIECE, i += PIECE)
                    memcpy(&tile.codes[i / WIDEST][row][i % WIDEST], from + k, PIECE);
            tile.low[row] = plane.low;
            tile.step[row] = plane.step;
            band = band + 1 < out.bands ? band + 1 : 0;
            t += !band;
        }
        for (size_t output = 0; output < layer->outputs; output += (size_t)2 * LANES)
            if (rows == TILE_ROWS)
                multiply(out.units + place * layer->outputs, layer, output, &tile, TILE_ROWS);
            else
                multiply(out.units + place * layer->outputs, layer, output, &tile, 1);
        place += rows;
    }
}
