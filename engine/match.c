#include "engine/match.h"

#include <math.h>
#include <string.h>

void match_outline(float out[OUTLINE], enum cepstra_kind kind, const struct features *x)
{
    const size_t half = OUTLINE / 2;
    memcpy(out, x->at, half * sizeof *out);
    memcpy(out + half, x->at + (kind == CEPSTRA_LPC ? LPC_CEPSTRA : MAX_CEPSTRA),
           half * sizeof *out);
}

struct cosine {
    float product, heard, enrolled;
};

static void add(struct cosine *to, struct cosine from, float weight)
{
    to->product += weight * from.product;
    to->heard += weight * from.heard;
    to->enrolled += weight * from.enrolled;
}

struct match match_path(struct decoding *d, const uint16_t *ends, size_t links, bool with_gain)
{
    struct match match = {0};
    struct cosine all = {0};
    for (size_t i = 0, t = 0; i < links; i++) {
        float sum[OUTLINE] = {0}, squares[OUTLINE] = {0}, frames = 0;
        for (; t < ends[i]; t++) {
            if (grid_at(&d->grid, t, i)->paused)
                continue;
            float outline[OUTLINE];
            match_outline(outline, d->set->kind, decoding_features(d, t));
            for (size_t k = 0; k < OUTLINE; k++) {
                sum[k] += outline[k];
                squares[k] += outline[k] * outline[k];
            }
            frames++;
            match.gain += with_gain ? decoding_gain(d, t, i) : 0;
        }
        struct cosine link = {0};
        for (size_t k = 0; k < OUTLINE; k++) {
            const float sound = d->links[i].sound[k];
            add(&link, (struct cosine){sum[k] * sound, squares[k], frames * sound * sound}, 1);
        }
        /* A link weighs what it lasted here, and partly what it lasted at enrolment, so that a word
         * that was left out is missed. */
        const float enrolled = (float)d->links[i].stay / STAY_SCALE;
        if (frames > 0)
            add(&all, link, 1 + 0.4F * enrolled / frames);
        match.frames += (size_t)frames;
    }
    match.gain /= fmaxf((float)match.frames, 1);
    match.likeness = all.product / sqrtf(all.heard * all.enrolled + 1e-9F);
    return match;
}
