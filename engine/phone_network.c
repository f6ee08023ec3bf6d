#include "engine/phone_network.h"

#include "engine/layer.h"

#include <stdlib.h>

/* These mirror models/phone_network.py. */
enum { STEM_FRAMES = 6, STEM_HOP = 2 };
static const size_t dilations[] = {1, 2, 3, 1};

enum { MARGIN = 20 }; /* frames; a fricative at either end may be too faint to count as loud */

/* How much of each class's prior is divided out, and what a neighbour counts beside the state. */
static const float prior_weight = 0.8F, neighbour_weight = 0.5F;

/* In nats a row: about what the true neighbour lies behind the likeliest. */
static const float any_cost = 1;

struct phone_network {
    const struct kernels *kernels;
    struct dense stem, delays[COUNT(dilations)], output;
    float log_priors[CLASSES];
};

struct sound sound_of(const struct chain *chain, size_t link)
{
    const uint8_t state = chain->links[link].state;
    const struct link *first = chain->links + link - state % PHONE_LENGTH;
    const struct link *next = first + PHONE_LENGTH;
    const bool last = next[-1].pause || next->state == SILENCE;
    return (struct sound){
        state, (uint8_t)(BEFORE + (first[-1].pause ? WORD_EDGE : first[-1].state / PHONE_LENGTH)),
        (uint8_t)(AFTER + (last ? WORD_EDGE : next->state / PHONE_LENGTH))};
}

bool phone_network_read(struct phone_network **out, struct bytes file, struct error *err)
{
    struct phone_network *network = *out = calloc(1, sizeof *network);
    if (!network)
        return FAIL_MEMORY(err);
    network->kernels = kernels_best();
    struct reader reader = {file, false};
    unpack_tag(&reader, "vivp");
    if (!layer_read(&network->stem, &reader, (size_t)STEM_FRAMES * BANDS, err))
        return false;
    const size_t width = network->stem.outputs;
    for (size_t i = 0; i < COUNT(dilations); i++)
        if (!layer_read_delay(&network->delays[i], &reader, width, err))
            return false;
    if (!layer_read(&network->output, &reader, width, err))
        return false;
    unpack_floats(&reader, network->log_priors, CLASSES);
    reader.failed |= network->output.outputs != ROW;
    return unpack_end(&reader, "phone network", err);
}

void phone_network_free(struct phone_network *network)
{
    if (!network)
        return;
    layer_free(&network->stem);
    for (size_t i = 0; i < COUNT(dilations); i++)
        layer_free(&network->delays[i]);
    layer_free(&network->output);
    free(network);
}

/* Only differences within a distribution matter, so the softmax is never needed. */
static void rescale(float *restrict row, const float *restrict log_priors, size_t first, size_t end,
                    float weight)
{
    float best = IMPOSSIBLE_SCORE;
    for (size_t i = first; i < end; i++) {
        row[i] -= prior_weight * log_priors[i];
        best = row[i] > best ? row[i] : best;
    }
    for (size_t i = first; i < end; i++)
        row[i] = weight * (row[i] - best);
}

bool phone_network_score(struct sound_scores *out, const struct phone_network *network,
                         struct utterance utterance, struct error *err)
{
    const struct levels levels = utterance.levels;
    const size_t first = levels.first > MARGIN ? levels.first - MARGIN : 0;
    const size_t end =
        levels.end + MARGIN < utterance.frames.count ? levels.end + MARGIN : utterance.frames.count;
    const size_t rows =
        levels.loud && end - first >= STEM_FRAMES ? (end - first - STEM_FRAMES) / STEM_HOP + 1 : 0;
    const size_t width = network->stem.outputs;
    *out = (struct sound_scores){.first_frame = first + (STEM_FRAMES - STEM_HOP) / 2};
    if (!rows)
        return true;
    out->rows = malloc(rows * sizeof *out->rows);
    float *units = malloc((rows * width + (end - first) * BANDS) * sizeof *units);
    bool ok = (out->rows && units) || FAIL_MEMORY(err);
    if (ok) {
        float mean[BANDS], *bands = units + rows * width;
        bands_mean(mean, utterance.frames, utterance.loud);
        for (size_t t = first; t < end; t++)
            bands_centre(bands + (t - first) * BANDS, &utterance.frames.at[t], mean);
        network->kernels->dense(units, &network->stem, bands, (size_t)STEM_HOP * BANDS, rows);
        units_rectify(units, rows * width);
    }
    for (size_t i = 0; ok && i < COUNT(dilations); i++)
        ok = layer_delay(units, network->kernels, &network->delays[i], dilations[i], rows, err);
    if (ok) {
        network->kernels->dense(out->rows[0], &network->output, units, width, rows);
        for (; out->count < rows; out->count++) {
            float *row = out->rows[out->count];
            rescale(row, network->log_priors, 0, BEFORE, 1);
            rescale(row, network->log_priors, BEFORE, AFTER, neighbour_weight);
            rescale(row, network->log_priors, AFTER, CLASSES, neighbour_weight);
            row[NO_CLASS] = IMPOSSIBLE_SCORE;
            row[ANY_NEIGHBOUR] = -any_cost;
        }
    }
    free(units);
    return ok;
}
