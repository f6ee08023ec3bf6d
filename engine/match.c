#include "engine/match.h"

#include <math.h>

struct cosine {
    float product, heard, enrolled;
};

static void add(struct cosine *to, struct cosine from, float weight)
{
    to->product += weight * from.product;
    to->heard += weight * from.heard;
    to->enrolled += weight * from.enrolled;
}

static bool strong(struct utterance utterance, size_t t)
{
    return utterance.loud[t] && utterance.frames.at[t].level > utterance.levels.speech - 12;
}

static float skipped(struct decoding *d, const uint16_t *ends, size_t links)
{
    const size_t frames = d->order ? d->utterance.frames.count : ends[links - 1];
    size_t all = 0, used = 0;
    for (size_t t = 0; t < frames; t++)
        all += strong(d->utterance, t);
    for (size_t i = 0, t = 0; i < links; i++)
        for (; t < ends[i]; t++)
            used += !grid_at(&d->grid, t, i)->paused &&
                    strong(d->utterance, d->order ? d->order[t] : t);
    return used < all ? (float)(all - used) / (float)all : 0;
}

/* A path must visit every link, so words that were never said show as links of a frame or two. */
static float omitted(const struct link *links, const float *heard, size_t count)
{
    float stretch = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        const float stay = links[i].stay;
        const bool rushed = heard[i] <= fmaxf(1, stay / (3 * STAY_SCALE));
        stretch = fmaxf(stretch + (rushed ? stay : -stay), 0);
        largest = fmaxf(largest, stretch);
    }
    return largest;
}

struct match match_path(struct decoding *d, const uint16_t *ends, size_t links, bool with_gain)
{
    struct match match = {0};
    struct cosine all = {0};
    float heard[MAX_LINKS], expected = 0;
    for (size_t i = 0, t = 0; i < links; i++) {
        float sum[OUTLINE] = {0}, squares[OUTLINE] = {0}, frames = 0;
        for (; t < ends[i]; t++) {
            if (grid_at(&d->grid, t, i)->paused)
                continue;
            float outline[OUTLINE];
            features_outline(outline, d->set->kind, decoding_features(d, t));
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
        heard[i] = frames;
        expected += (float)d->links[i].stay;
    }
    for (size_t i = 0; i < links && match.frames; i++)
        match.mistimed +=
            fabsf(heard[i] / (float)match.frames - (float)d->links[i].stay / expected);
    match.omitted = omitted(d->links, heard, links) / fmaxf(expected, 1);
    match.skipped = links ? skipped(d, ends, links) : 0;
    match.gain /= fmaxf((float)match.frames, 1);
    match.likeness = all.product / sqrtf(all.heard * all.enrolled + 1e-9F);
    return match;
}
