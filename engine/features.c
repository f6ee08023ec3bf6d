#include "engine/features.h"

#include <math.h>
#include <string.h>

size_t features_dimensions(enum cepstra_kind kind)
{
    return kind == CEPSTRA_LPC ? 2 * LPC_CEPSTRA : MAX_FEATURES;
}

static const int16_t *cepstra_near(struct frames frames, size_t t, ptrdiff_t offset)
{
    const ptrdiff_t at = (ptrdiff_t)t + offset, last = (ptrdiff_t)frames.count - 1;
    return frames.at[at < 0 ? 0 : at > last ? last : at].cepstra;
}

void features_compute(struct features *out, enum cepstra_kind kind, struct frames frames, size_t t)
{
    const int16_t *before2 = cepstra_near(frames, t, -2), *before = cepstra_near(frames, t, -1);
    const int16_t *after2 = cepstra_near(frames, t, 2), *after = cepstra_near(frames, t, 1);
    for (size_t c = 0; c < MAX_CEPSTRA; c++)
        out->at[c] = (float)frames.at[t].cepstra[c] / LOG_SCALE;
    /* The regression slope, scaled up to about the range of the cepstra. */
    float *deltas = out->at + (kind == CEPSTRA_LPC ? LPC_CEPSTRA : MAX_CEPSTRA);
    for (size_t c = 0; c < MAX_DELTAS; c++)
        deltas[c] = (float)(after[c] - before[c] + 2 * (after2[c] - before2[c])) / (2 * LOG_SCALE);
    if (kind == CEPSTRA_LPC)
        memset(out->at + MAX_CEPSTRA, 0, MAX_DELTAS * sizeof *out->at);
}

void moments_add(struct moments *restrict moments, const struct features *restrict x)
{
    moments->count++;
    for (size_t d = 0; d < MAX_FEATURES; d++) {
        moments->sum[d] += x->at[d];
        moments->squares[d] += x->at[d] * x->at[d];
    }
}

void moments_blend(struct moments *restrict into, const struct moments *restrict from, float count)
{
    const float weight = count / fmaxf(from->count, 1);
    into->count += weight * from->count;
    for (size_t d = 0; d < MAX_FEATURES; d++) {
        into->sum[d] += weight * from->sum[d];
        into->squares[d] += weight * from->squares[d];
    }
}

void normaliser_fit(struct normaliser *out, enum cepstra_kind kind, const struct moments *moments)
{
    const float count = fmaxf(moments->count, 1);
    const size_t cepstra = kind == CEPSTRA_LPC ? LPC_CEPSTRA : MAX_CEPSTRA;
    for (size_t d = 0; d < MAX_FEATURES; d++) {
        const float mean = d < cepstra ? moments->sum[d] / count : 0;
        const float variance = moments->squares[d] / count - mean * mean;
        out->mean[d] = mean;
        out->scale[d] = kind == CEPSTRA_LPC ? 1 : 1 / sqrtf(variance > 0.01F ? variance : 0.01F);
    }
}

void normaliser_apply(const struct normaliser *restrict normaliser, struct features *restrict x)
{
    for (size_t d = 0; d < MAX_FEATURES; d++)
        x->at[d] = (x->at[d] - normaliser->mean[d]) * normaliser->scale[d];
}

struct moments normaliser_of_speech(struct normaliser *out, enum cepstra_kind kind,
                                    struct frames frames, const bool *speech)
{
    struct moments moments = {0};
    for (size_t t = 0; t < frames.count; t++) {
        __builtin_prefetch(cepstra_near(frames, t, 12)); /* most were made long ago */
        if (speech[t]) {
            struct features x;
            features_compute(&x, kind, frames, t);
            moments_add(&moments, &x);
        }
    }
    normaliser_fit(out, kind, &moments);
    return moments;
}
