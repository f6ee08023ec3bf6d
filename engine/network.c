#include "engine/network.h"

#include "engine/layer.h"

#include <stdlib.h>

/* These mirror models/network.py. The layers' widths come from the file. A convolution that moves
 * one place at a time adds to its input. */
static const struct window windows[] = {{6, 8, 2}, {3, 3, 1}, {3, 3, 2}, {3, 3, 1}, {3, 3, 1}};

enum {
    SHRINKAGE = 4, /* of time and of bands, by all the strides */
    DELAYS = 2,
    FEWEST_FRAMES = 6,
};

struct network {
    const struct kernels *kernels;
    struct dense convolutions[COUNT(windows)], join, delays[DELAYS], expand, embed;
};

bool network_read(struct network **out, struct bytes file, struct error *err)
{
    struct network *network = *out = calloc(1, sizeof *network);
    if (!network)
        return FAIL_MEMORY(err);
    network->kernels = kernels_best();
    struct reader reader = {file, false};
    unpack_tag(&reader, "vivn");
    size_t channels = 1;
    for (size_t i = 0; i < COUNT(windows); i++) {
        struct dense *layer = &network->convolutions[i];
        if (!layer_read(layer, &reader, windows[i].rows * windows[i].bands * channels, err))
            return false;
        reader.failed |= windows[i].stride == 1 && layer->outputs != channels;
        channels = layer->outputs;
    }
    if (!layer_read(&network->join, &reader, BANDS / SHRINKAGE * channels, err))
        return false;
    const size_t width = network->join.outputs;
    for (size_t i = 0; i < DELAYS; i++)
        if (!layer_read_delay(&network->delays[i], &reader, width, err))
            return false;
    if (!layer_read(&network->expand, &reader, width, err) ||
        !layer_read(&network->embed, &reader, 2 * network->expand.outputs, err))
        return false;
    reader.failed |= network->embed.outputs != EMBEDDING;
    return unpack_end(&reader, "network", err);
}

void network_free(struct network *network)
{
    if (!network)
        return;
    for (size_t i = 0; i < COUNT(windows); i++)
        layer_free(&network->convolutions[i]);
    layer_free(&network->join);
    for (size_t i = 0; i < DELAYS; i++)
        layer_free(&network->delays[i]);
    layer_free(&network->expand);
    layer_free(&network->embed);
    free(network);
}

/* Replaces the plane, and leaves it whole after a failure. */
static bool convolve(struct plane *plane, const struct kernels *kernels, const struct dense *layer,
                     struct window window, struct error *err)
{
    const struct plane in = *plane;
    struct plane out = {.rows = (in.rows - 2 + window.rows % 2) / window.stride + 1,
                        .bands = in.bands / window.stride,
                        .channels = layer->outputs};
    const size_t count = out.rows * out.bands * out.channels;
    const size_t codes = (in.rows + window.rows) * (in.bands + window.bands) * in.channels;
    out.units = malloc(count * sizeof *out.units + codes);
    if (!out.units)
        return FAIL_MEMORY(err);
    kernels->convolve(out, layer, in, window, (uint8_t *)(out.units + count));
    if (window.stride == 1)
        units_add(out.units, in.units, count);
    units_rectify(out.units, count);
    free(in.units);
    *plane = out;
    return true;
}

/* Each unit's mean over time, and then its standard deviation. */
static void pool(float *restrict out, const float *restrict x, size_t rows, size_t width)
{
    memset(out, 0, 2 * width * sizeof *out);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < width; i++) {
            out[i] += x[row * width + i];
            out[width + i] += x[row * width + i] * x[row * width + i];
        }
    }
    for (size_t i = 0; i < width; i++) {
        out[i] /= (float)rows;
        out[width + i] = sqrtf(fmaxf(out[width + i] / (float)rows - out[i] * out[i], 1e-4F));
    }
}

static bool summarise(struct embedding *out, const struct network *network, struct plane plane,
                      struct error *err)
{
    const struct kernels *kernels = network->kernels;
    const size_t rows = plane.rows, width = network->join.outputs, pooled = network->expand.outputs;
    float *x = malloc((rows * width + (rows + 2) * pooled) * sizeof *x);
    if (!x)
        return FAIL_MEMORY(err);
    float *expanded = x + rows * width, *summary = expanded + rows * pooled;
    kernels->dense(x, &network->join, plane.units, network->join.inputs, rows);
    units_rectify(x, rows * width);
    bool ok = true;
    for (size_t i = 0; ok && i < DELAYS; i++)
        ok = layer_delay(x, kernels, &network->delays[i], i + 1, rows, err);
    if (ok) {
        kernels->dense(expanded, &network->expand, x, width, rows);
        units_rectify(expanded, rows * pooled);
        pool(summary, expanded, rows, pooled);
        kernels->dense(out->at, &network->embed, summary, 0, 1);
        embedding_normalise(out);
    }
    free(x);
    return ok;
}

bool network_embed(struct embedding *out, const struct network *network, struct frames frames,
                   const bool *speech, struct error *err)
{
    struct plane plane = {.bands = BANDS, .channels = 1};
    for (size_t t = 0; t < frames.count; t++)
        plane.rows += speech[t];
    if (plane.rows < FEWEST_FRAMES)
        return FAIL(err, ERROR_INVALID, "too little speech to measure a voice");
    plane.units = malloc(plane.rows * BANDS * sizeof *plane.units);
    if (!plane.units)
        return FAIL_MEMORY(err);
    float mean[BANDS];
    bands_mean(mean, frames, speech);
    for (size_t t = 0, row = 0; t < frames.count; row += speech[t++])
        if (speech[t])
            bands_centre(plane.units + row * BANDS, &frames.at[t], mean);

    bool ok = true;
    for (size_t i = 0; ok && i < COUNT(windows); i++)
        ok = convolve(&plane, network->kernels, &network->convolutions[i], windows[i], err);
    ok = ok && summarise(out, network, plane, err);
    free(plane.units);
    return ok;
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
