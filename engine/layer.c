#include "engine/layer.h"

#include <stdlib.h>

enum { WIDEST_LAYER = DENSE_MAX_INPUTS / 3 };

/* The file has each output's bias, then each output's step, then weights as bytes, input by input.
 */
bool layer_read(struct dense *layer, struct reader *reader, size_t inputs, struct error *err)
{
    uint32_t shape[2];
    UNPACK(reader, shape);
    const size_t outputs = shape[1];
    if (shape[0] != inputs || inputs > DENSE_MAX_INPUTS || !outputs || outputs % PANEL ||
        outputs > WIDEST_LAYER)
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

void units_rectify(float *units, size_t count)
{
    for (size_t i = 0; i < count; i += WIDEST)
        for (size_t lane = 0; lane < WIDEST; lane++)
            units[i + lane] = units[i + lane] > 0 ? units[i + lane] : 0;
}

void units_add(float *restrict to, const float *restrict more, size_t count)
{
    for (size_t i = 0; i < count; i += WIDEST)
        for (size_t lane = 0; lane < WIDEST; lane++)
            to[i + lane] += more[i + lane];
}

/* Each row beside the rows `step` before and after it, where there are any. */
static void splice(float *out, const float *x, size_t rows, size_t width, size_t step)
{
    for (size_t row = 0; row < rows; row++) {
        for (size_t tap = 0; tap < 3; tap++, out += width) {
            const size_t from = row + tap * step;
            if (from >= step && from - step < rows)
                memcpy(out, x + (from - step) * width, width * sizeof *x);
        }
    }
}

bool layer_read_delay(struct dense *layer, struct reader *reader, size_t width, struct error *err)
{
    return layer_read(layer, reader, 3 * width, err) &&
           (layer->outputs == width || FAIL(err, ERROR_CORRUPT, "damaged network"));
}

bool layer_delay(float *x, const struct kernels *kernels, const struct dense *layer, size_t step,
                 size_t rows, struct error *err)
{
    const size_t cells = rows * layer->outputs;
    float *change = calloc(4 * cells, sizeof *change);
    if (!change)
        return FAIL_MEMORY(err);
    splice(change + cells, x, rows, layer->outputs, step);
    kernels->dense(change, layer, change + cells, layer->inputs, rows);
    units_rectify(change, cells);
    units_add(x, change, cells);
    free(change);
    return true;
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
