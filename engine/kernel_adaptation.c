/* MAP adaptation of one state's means, with one dimension in each lane. */
#include "engine/lanes.h"

static const float least_share = 0.01F; /* of a frame, for a Gaussian to learn from it */

static inline void add_to(float *sum, lanes term)
{
    lanes_store(sum, lanes_load(sum) + term);
}

/* A bit for each value that reaches `least`. A loop over them has one branch to miss, not many. */
static inline uint32_t reaching(const float values[MIXTURE], float weight, float least)
{
    uint32_t bits = 0;
    for (uint32_t k = 0; k < MIXTURE; k++)
        bits |= (uint32_t)(weight * values[k] >= least) << k;
    return bits;
}

void LEVELLED(kernel_observe)(struct link_evidence *evidence, const struct gaussian at[MIXTURE],
                              const float posteriors[MIXTURE], float weight,
                              const float x[SHIFT_DIMENSIONS])
{
    for (uint32_t left = reaching(posteriors, weight, least_share); left; left &= left - 1) {
        const int k = __builtin_ctz(left);
        const float share = weight * posteriors[k];
        evidence->frames[k] += share;
        UNROLLED
        for (size_t d = 0; d < SHIFT_DIMENSIONS; d += LANES)
            add_to(evidence->offsets[k] + d,
                   share * (lanes_load(x + d) - lanes_load(at[k].mean + d)));
    }
}

void LEVELLED(kernel_recall)(struct link_evidence *evidence, const struct gaussian at[MIXTURE],
                             const struct shift *shifts, size_t count, float weight,
                             float relevance)
{
    for (const struct shift *shift = shifts; shift < shifts + count; shift++) {
        const size_t k = shift->gaussian;
        const float frames = (float)shift->frames / SHIFT_SCALE;
        const float scale = weight * (frames + relevance) / SHIFT_SCALE;
        evidence->frames[k] += weight * frames;
        UNROLLED
        for (size_t d = 0; d < SHIFT_DIMENSIONS; d += LANES)
            add_to(evidence->offsets[k] + d,
                   scale * lanes_widen(shift->slope + d) * lanes_load(at[k].variance + d));
    }
}

/* A mean moved by δ gains δ (x - mean - δ / 2) / variance. */
static void make_shift(struct shift *out, const struct gaussian *gaussian, const float *offsets,
                       float scale)
{
    lanes cost = {0};
    UNROLLED
    for (size_t d = 0; d < SHIFT_DIMENSIONS; d += LANES) {
        const lanes variance = lanes_load(gaussian->variance + d);
        const lanes exact = scale * lanes_load(offsets + d) / (variance + 1e-9F);
        const lanes bounded = -lanes_max(-lanes_max(exact, lanes_of(-127)), lanes_of(-127));
        const lane_bits code = __builtin_convertvector(bounded + 128.5F, lane_bits) - 128;
        const lanes slope = __builtin_convertvector(code, lanes) / (float)SHIFT_SCALE;
        lanes_narrow((uint8_t *)out->slope + d, code);
        cost += slope * (lanes_load(gaussian->mean + d) + 0.5F * slope * variance);
    }
    out->bias = -lanes_sum(cost)[0];
}

size_t LEVELLED(kernel_estimate)(struct shift *out, const struct gaussian at[MIXTURE],
                                 const struct link_evidence *evidence, float least, float relevance)
{
    size_t count = 0;
    for (uint32_t left = reaching(evidence->frames, 1, least); left; left &= left - 1, count++) {
        const int k = __builtin_ctz(left);
        const float frames = evidence->frames[k], scaled = frames * SHIFT_SCALE + 0.5F;
        make_shift(&out[count], &at[k], evidence->offsets[k], SHIFT_SCALE / (frames + relevance));
        out[count].frames = scaled < UINT16_MAX ? (uint16_t)scaled : UINT16_MAX;
        out[count].gaussian = (uint16_t)k;
    }
    return count;
}
