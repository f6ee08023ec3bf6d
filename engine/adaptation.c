#include "engine/adaptation.h"

#include <math.h>
#include <stdlib.h>

static const float relevance = 4; /* frames' worth of trust in the speaker-independent mean */
static const float neighbour_share = 0.4F;
static const float least_frames = 0.4F; /* behind a shift, for it to be kept */

static void observe_frame(struct link_evidence *restrict evidence, struct decoding *decoding,
                          size_t t, size_t link, float weight)
{
    const struct gaussians *gaussians = &decoding->set->gaussians[decoding->links[link].state];
    struct fit fit;
    decoding_fit(&fit, decoding, t, link);
    for (size_t k = 0; k < MIXTURE; k++) {
        const float share = weight * fit.posteriors[k];
        if (share < 0.01F)
            continue;
        evidence->frames[k] += share;
        for (size_t d = 0; d < MAX_FEATURES; d++)
            evidence->offsets[k].at[d] += share * (decoding->x.at[d] - gaussians->at[k].mean[d]);
    }
}

void adaptation_observe(struct link_evidence *evidence, struct alignment *alignment, size_t reach)
{
    struct decoding *decoding = &alignment->decoding;
    for (size_t i = 0, t = 0; i < decoding->length; i++) {
        for (; t < decoding->ends[i]; t++) {
            float weight = 1;
            observe_frame(&evidence[1 + i], decoding, t, i, weight);
            for (size_t step = 1; step <= reach; step++) {
                weight *= neighbour_share;
                if (i >= step)
                    observe_frame(&evidence[1 + i - step], decoding, t, i - step, weight);
                if (i + step < decoding->length)
                    observe_frame(&evidence[1 + i + step], decoding, t, i + step, weight);
            }
        }
    }
}

void adaptation_recall(struct link_evidence *restrict evidence, const struct phone_set *set,
                       const struct voiceprint *print, float weight)
{
    for (size_t i = 0; i < print->chain.length; i++) {
        const struct link *link = &print->chain.links[i];
        for (size_t j = 0; j < link->shifts; j++) {
            const struct shift *shift = &print->shifts[link->first_shift + j];
            const float *variance = set->gaussians[link->state].at[shift->gaussian].variance;
            const float frames = (float)shift->frames / SHIFT_SCALE;
            const float scale = weight * (frames + relevance) / SHIFT_SCALE;
            evidence[i].frames[shift->gaussian] += weight * frames;
            for (size_t d = 0; d < MAX_FEATURES; d++)
                evidence[i].offsets[shift->gaussian].at[d] +=
                    scale * (float)shift->slope[d] * variance[d];
        }
    }
}

/* A mean moved by δ gains δ (x - mean - δ / 2) / variance. */
static void make_shift(struct shift *restrict out, const struct gaussian *gaussian,
                       const struct features *offset, float frames)
{
    float costs[MAX_FEATURES];
    const float scale = SHIFT_SCALE / (frames + relevance);
    for (size_t d = 0; d < MAX_FEATURES; d++) {
        const float exact = scale * offset->at[d] / (gaussian->variance[d] + 1e-9F);
        const float bounded = exact > 127 ? 127 : exact < -127 ? -127 : exact;
        out->slope[d] = (int8_t)((int)(bounded + 128.5F) - 128);
        const float slope = (float)out->slope[d] / SHIFT_SCALE;
        costs[d] = slope * (gaussian->mean[d] + 0.5F * slope * gaussian->variance[d]);
    }
    out->bias = -features_sum(costs, MAX_FEATURES);
    out->frames = (uint16_t)fminf(frames * SHIFT_SCALE + 0.5F, UINT16_MAX);
}

static size_t count_shifts(const struct link_evidence *evidence, size_t links, float least)
{
    size_t count = 0;
    for (size_t i = 0; i < links; i++)
        for (size_t k = 0; k < MIXTURE; k++)
            count += evidence[i].frames[k] >= least;
    return count;
}

bool adaptation_estimate(struct voiceprint *print, const struct phone_set *set,
                         const struct link_evidence *evidence, struct error *err)
{
    const size_t room = voiceprint_room(print->chain.length);
    float least = least_frames;
    while (count_shifts(evidence, print->chain.length, least) > room)
        least *= 1.05F;
    free(print->shifts);
    print->shifts = malloc(room * sizeof *print->shifts);
    if (!print->shifts)
        return FAIL_MEMORY(err);

    print->shift_count = 0;
    for (size_t i = 0; i < print->chain.length; i++) {
        struct link *link = &print->chain.links[i];
        link->first_shift = (uint16_t)print->shift_count;
        for (size_t k = 0; k < MIXTURE; k++) {
            if (evidence[i].frames[k] < least)
                continue;
            struct shift *shift = &print->shifts[print->shift_count++];
            make_shift(shift, &set->gaussians[link->state].at[k], &evidence[i].offsets[k],
                       evidence[i].frames[k]);
            shift->gaussian = (uint16_t)k;
        }
        link->shifts = (uint8_t)(print->shift_count - link->first_shift);
    }
    return true;
}
