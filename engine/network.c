#include "engine/network.h"

#include "engine/pack.h"

#include <stdlib.h>

/* These mirror models/network.py. The layers' widths come from the file. */
enum { STEM_FRAMES = 6, STEM_HOP = 2, BLOCKS = 4, PANEL = 2 * WIDEST, WIDEST_LAYER = 2048 };
static const size_t dilations[BLOCKS] = {1, 2, 3, 1};

struct network {
    const struct kernels *kernels;
    struct dense stem, blocks[BLOCKS], expand, embed;
};

/* The file has each output's bias, then each output's step, then weights as bytes, input by input.
 */
static bool read_layer(struct dense *layer, struct reader *reader, size_t inputs, struct error *err)
{
    uint32_t shape[2];
    UNPACK(reader, shape);
    const size_t outputs = shape[1];
    if (shape[0] != inputs || !outputs || outputs % PANEL || outputs > WIDEST_LAYER)
        return FAIL(err, ERROR_CORRUPT, "damaged network");
    float *bias = aligned_alloc(PANEL * sizeof *bias, (inputs + 1) * outputs * sizeof *bias);
    if (!bias)
        return FAIL_MEMORY(err);
    float *weights = bias + outputs, steps[WIDEST_LAYER];
    *layer = (struct dense){inputs, outputs, weights, bias};
    unpack_floats(reader, bias, outputs);
    unpack_floats(reader, steps, outputs);
    for (size_t i = 0; i < inputs; i++) {
        int8_t codes[WIDEST_LAYER];
        unpack(reader, codes, outputs);
        for (size_t o = 0; o < outputs; o++)
            weights[(o / PANEL * inputs + i) * PANEL + o % PANEL] = (float)codes[o] * steps[o];
    }
    return true;
}

bool network_read(struct network **out, struct bytes file, struct error *err)
{
    struct network *network = *out = calloc(1, sizeof *network);
    if (!network)
        return FAIL_MEMORY(err);
    network->kernels = kernels_best();
    struct reader reader = {file, false};
    unpack_tag(&reader, "vivn");
    if (!read_layer(&network->stem, &reader, (size_t)STEM_FRAMES * BANDS, err))
        return false;
    const size_t width = network->stem.outputs;
    for (size_t i = 0; i < BLOCKS; i++) {
        if (!read_layer(&network->blocks[i], &reader, 3 * width, err))
            return false;
        reader.failed |= network->blocks[i].outputs != width;
    }
    if (!read_layer(&network->expand, &reader, width, err) ||
        !read_layer(&network->embed, &reader, 2 * network->expand.outputs, err))
        return false;
    reader.failed |= network->embed.outputs != EMBEDDING;
    return unpack_end(&reader, "network", err);
}

void network_free(struct network *network)
{
    if (!network)
        return;
    free((void *)network->stem.bias);
    for (size_t i = 0; i < BLOCKS; i++)
        free((void *)network->blocks[i].bias);
    free((void *)network->expand.bias);
    free((void *)network->embed.bias);
    free(network);
}

/* The marked frames' bands, end to end, less their mean. */
static void gather_bands(float *out, struct frames frames, const bool *speech, size_t count)
{
    float mean[BANDS] = {0};
    for (size_t t = 0, row = 0; t < frames.count; row += speech[t++])
        for (size_t band = 0; speech[t] && band < BANDS; band++)
            mean[band] += out[row * BANDS + band] = (float)frames.at[t].bands[band] / LOG_SCALE;
    for (size_t band = 0; band < BANDS; band++)
        mean[band] /= (float)count;
    for (size_t row = 0; row < count; row++)
        for (size_t band = 0; band < BANDS; band++)
            out[row * BANDS + band] -= mean[band];
}

static float rectified(float x)
{
    return x > 0 ? x : 0;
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

/* Each unit's mean over time, and then its standard deviation. */
static void pool(float *restrict out, const float *restrict x, size_t rows, size_t width)
{
    memset(out, 0, 2 * width * sizeof *out);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < width; i++) {
            const float value = rectified(x[row * width + i]);
            out[i] += value;
            out[width + i] += value * value;
        }
    }
    for (size_t i = 0; i < width; i++) {
        out[i] /= (float)rows;
        out[width + i] = sqrtf(fmaxf(out[width + i] / (float)rows - out[i] * out[i], 1e-4F));
    }
}

bool network_embed(struct embedding *out, const struct network *network, struct frames frames,
                   const bool *speech, struct error *err)
{
    size_t count = 0;
    for (size_t t = 0; t < frames.count; t++)
        count += speech[t];
    if (count < STEM_FRAMES)
        return FAIL(err, ERROR_INVALID, "too little speech to measure a voice");
    const size_t rows = (count - STEM_FRAMES) / STEM_HOP + 1, width = network->stem.outputs;
    const size_t cells = rows * width, pooled = network->expand.outputs;
    float *x = malloc((5 * cells + count * BANDS + (rows + 2) * pooled) * sizeof *x);
    if (!x)
        return FAIL_MEMORY(err);
    float *change = x + cells, *spliced = change + cells, *bands = spliced + 3 * cells;
    float *expanded = bands + count * BANDS, *summary = expanded + rows * pooled;
    const struct kernels *kernels = network->kernels;

    gather_bands(bands, frames, speech, count);
    kernels->dense(x, &network->stem, bands, (size_t)STEM_HOP * BANDS, rows);
    for (size_t i = 0; i < cells; i++)
        x[i] = rectified(x[i]);
    for (size_t block = 0; block < BLOCKS; block++) {
        splice(spliced, x, rows, width, dilations[block]);
        kernels->dense(change, &network->blocks[block], spliced, 3 * width, rows);
        for (size_t i = 0; i < cells; i++)
            x[i] += rectified(change[i]);
    }
    kernels->dense(expanded, &network->expand, x, width, rows);
    pool(summary, expanded, rows, pooled);
    kernels->dense(out->at, &network->embed, summary, 0, 1);
    embedding_normalise(out);
    free(x);
    return true;
}

float embedding_dot(const struct embedding *a, const struct embedding *b)
{
    float sums[WIDEST] = {0}, sum = 0;
    for (size_t i = 0; i < EMBEDDING; i += WIDEST)
        for (size_t lane = 0; lane < WIDEST; lane++)
            sums[lane] += a->at[i + lane] * b->at[i + lane];
    for (size_t lane = 0; lane < WIDEST; lane++)
        sum += sums[lane];
    return sum;
}

void embedding_normalise(struct embedding *embedding)
{
    const float length = sqrtf(embedding_dot(embedding, embedding)) + 1e-20F;
    for (size_t i = 0; i < EMBEDDING; i++)
        embedding->at[i] /= length;
}
