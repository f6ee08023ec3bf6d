#include "engine/trunk.h"

#include <stdlib.h>

enum { WIDEST_LAYER = DENSE_MAX_INPUTS / 3 };
static const size_t dilations[BLOCKS] = {1, 2, 3, 1};

/* The file has each output's bias, then each output's step, then weights as bytes, input by input.
 */
bool layer_read(struct dense *layer, struct reader *reader, size_t inputs, struct error *err)
{
    uint32_t shape[2];
    UNPACK(reader, shape);
    const size_t outputs = shape[1];
    if (shape[0] != inputs || !outputs || outputs % PANEL || outputs > WIDEST_LAYER)
        return FAIL(err, ERROR_CORRUPT, "damaged network");
    float *bias = aligned_alloc(WIDEST * sizeof *bias, (3 * sizeof *bias + inputs) * outputs);
    if (!bias)
        return FAIL_MEMORY(err);
    float *steps = bias + outputs, *totals = steps + outputs;
    int8_t *weights = (int8_t *)(totals + outputs);
    *layer = (struct dense){inputs, outputs, weights, bias, steps, totals};
    unpack_floats(reader, bias, outputs);
    unpack_floats(reader, steps, outputs);
    memset(totals, 0, outputs * sizeof *totals);
    for (size_t i = 0; i < inputs; i++) {
        int8_t codes[WIDEST_LAYER];
        unpack(reader, codes, outputs);
        for (size_t o = 0; o < outputs; o++) {
            const size_t quad = (o / PANEL * (inputs / QUAD) + i / QUAD) * PANEL + o % PANEL;
            weights[quad * QUAD + i % QUAD] = codes[o];
            totals[o] += codes[o];
        }
    }
    return true;
}

void layer_free(struct dense *layer)
{
    free((void *)layer->bias);
}

bool trunk_read(struct trunk *out, struct reader *reader, struct error *err)
{
    *out = (struct trunk){.kernels = kernels_best()};
    if (!layer_read(&out->stem, reader, (size_t)STEM_FRAMES * BANDS, err))
        return false;
    for (size_t i = 0; i < BLOCKS; i++) {
        if (!layer_read(&out->blocks[i], reader, 3 * out->stem.outputs, err))
            return false;
        reader->failed |= out->blocks[i].outputs != out->stem.outputs;
    }
    return true;
}

void trunk_free(struct trunk *trunk)
{
    layer_free(&trunk->stem);
    for (size_t i = 0; i < BLOCKS; i++)
        layer_free(&trunk->blocks[i]);
}

void bands_mean(float out[BANDS], struct frames frames, const bool *marked)
{
    float sum[BANDS] = {0};
    size_t count = 0;
    for (size_t t = 0; t < frames.count; count += marked[t++])
        for (size_t band = 0; marked[t] && band < BANDS; band++)
            sum[band] += (float)frames.at[t].bands[band] / LOG_SCALE;
    for (size_t band = 0; band < BANDS; band++)
        out[band] = count ? sum[band] / (float)count : 0;
}

void bands_centre(float *restrict out, const struct frame *frame, const float *restrict mean)
{
    for (size_t band = 0; band < BANDS; band++)
        out[band] = (float)frame->bands[band] / LOG_SCALE - mean[band];
}

/* Each row beside the rows `step` before and after it, which are zero past the ends. */
static void splice(float *out, const float *x, size_t rows, size_t width, size_t step)
{
    for (size_t row = 0; row < rows; row++) {
        for (size_t tap = 0; tap < 3; tap++, out += width) {
            const size_t from = row + tap * step;
            if (from >= step && from - step < rows)
                memcpy(out, x + (from - step) * width, width * sizeof *x);
            else
                memset(out, 0, width * sizeof *x);
        }
    }
}

bool trunk_run(float *out, const struct trunk *trunk, const float *bands, size_t rows,
               struct error *err)
{
    const size_t width = trunk->stem.outputs, cells = rows * width;
    float *change = malloc(4 * cells * sizeof *change);
    if (!change)
        return FAIL_MEMORY(err);
    float *spliced = change + cells;
    trunk->kernels->dense(out, &trunk->stem, bands, (size_t)STEM_HOP * BANDS, rows);
    for (size_t i = 0; i < cells; i++)
        out[i] = rectified(out[i]);
    for (size_t block = 0; block < BLOCKS; block++) {
        splice(spliced, out, rows, width, dilations[block]);
        trunk->kernels->dense(change, &trunk->blocks[block], spliced, 3 * width, rows);
        for (size_t i = 0; i < cells; i++)
            out[i] += rectified(change[i]);
    }
    free(change);
    return true;
}
