#include "engine/network.h"

#include "engine/trunk.h"

#include <stdlib.h>

struct network {
    struct trunk trunk;
    struct dense expand, embed;
};

bool network_read(struct network **out, struct bytes file, struct error *err)
{
    struct network *network = *out = calloc(1, sizeof *network);
    if (!network)
        return FAIL_MEMORY(err);
    struct reader reader = {file, false};
    unpack_tag(&reader, "vivn");
    if (!trunk_read(&network->trunk, &reader, err) ||
        !layer_read(&network->expand, &reader, network->trunk.stem.outputs, err) ||
        !layer_read(&network->embed, &reader, 2 * network->expand.outputs, err))
        return false;
    reader.failed |= network->embed.outputs != EMBEDDING;
    return unpack_end(&reader, "network", err);
}

void network_free(struct network *network)
{
    if (!network)
        return;
    trunk_free(&network->trunk);
    layer_free(&network->expand);
    layer_free(&network->embed);
    free(network);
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
    const size_t rows = trunk_rows(count), width = network->trunk.stem.outputs;
    const size_t pooled = network->expand.outputs;
    float *x = malloc((rows * width + count * BANDS + (rows + 2) * pooled) * sizeof *x);
    if (!x)
        return FAIL_MEMORY(err);
    float *bands = x + rows * width, *expanded = bands + count * BANDS;
    float *summary = expanded + rows * pooled;
    const struct kernels *kernels = network->trunk.kernels;

    float mean[BANDS];
    bands_mean(mean, frames, speech);
    for (size_t t = 0, row = 0; t < frames.count; row += speech[t++])
        if (speech[t])
            bands_centre(bands + row * BANDS, &frames.at[t], mean);
    if (!trunk_run(x, &network->trunk, bands, rows, err)) {
        free(x);
        return false;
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
