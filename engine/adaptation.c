#include "engine/adaptation.h"

#include "engine/pack.h"

#include <math.h>
#include <stdlib.h>

static const float relevance = 4; /* frames' worth of trust in the speaker-independent mean */
static const float neighbour_share = 0.4F;
static const float least_frames = 0.4F; /* behind a shift, for it to be kept */

static void observe(struct link_evidence *evidence, struct decoding *decoding, size_t link,
                    size_t reach)
{
    const struct gaussians *gaussians = &decoding->set->gaussians[decoding->links[link].state];
    for (size_t i = link > reach ? link - reach : 0; i <= link + reach && i < decoding->length;
         i++) {
        float weight = 1;
        for (size_t step = i > link ? i - link : link - i; step > 0; step--)
            weight *= neighbour_share;
        for (size_t t = i ? decoding->ends[i - 1] : 0; t < decoding->ends[i]; t++) {
            float posteriors[MIXTURE];
            const struct features *x = decoding_features(decoding, t);
            phone_set_score(decoding->set, decoding->links[link].state, x, posteriors);
            decoding->set->kernels->observe(evidence, gaussians->at, posteriors, weight, x->at);
        }
    }
}

static void gather(struct link_evidence *evidence, const struct phone_set *set,
                   const struct lessons *lessons, size_t link)
{
    *evidence = (struct link_evidence){0};
    for (size_t i = 0; i < COUNT(lessons->memories) && lessons->memories[i].print; i++) {
        const struct voiceprint *print = lessons->memories[i].print;
        const struct link *known = &print->chain.links[link];
        set->kernels->recall(evidence, set->gaussians[known->state].at,
                             print->shifts + known->first_shift, known->shifts,
                             lessons->memories[i].weight, relevance);
    }
    /* An alignment leaves out the silences at the chain's ends. */
    for (size_t i = 0; i < lessons->take_count; i++)
        if (link > 0 && link <= lessons->takes[i].decoding.length)
            observe(evidence, &lessons->takes[i].decoding, link - 1, lessons->reach);
}

static size_t count_supported(const float *frames, size_t count, float least)
{
    uint32_t supported = 0;
    for (size_t i = 0; i < count; i++)
        supported += frames[i] >= least;
    return supported;
}

/* Drops the shifts with the fewest `frames`, until the rest fit in a voiceprint. */
static void prune(struct voiceprint *print, const float *frames)
{
    float least = least_frames;
    while (count_supported(frames, print->shift_count, least) >
           voiceprint_room(print->chain.length))
        least *= 1.05F;
    print->shift_count = 0;
    for (struct link *link = print->chain.links; link < print->chain.links + print->chain.length;
         link++) {
        const size_t first = link->first_shift, end = first + link->shifts;
        link->first_shift = (uint16_t)print->shift_count;
        for (size_t i = first; i < end; i++)
            if (frames[i] >= least)
                print->shifts[print->shift_count++] = print->shifts[i];
        link->shifts = (uint8_t)(print->shift_count - link->first_shift);
    }
}

bool adaptation_estimate(struct voiceprint *print, const struct phone_set *set,
                         const struct lessons *lessons, struct error *err)
{
    const size_t most = print->chain.length * MIXTURE;
    struct shift *shifts = malloc(most * (sizeof *shifts + sizeof(float)));
    if (!shifts)
        return FAIL_MEMORY(err);
    float *frames = (float *)(shifts + most);
    size_t count = 0;
    for (size_t i = 0; i < print->chain.length; i++) {
        struct link *link = &print->chain.links[i];
        struct link_evidence evidence; /* one link's at a time stays in the cache */
        gather(&evidence, set, lessons, i);
        link->first_shift = (uint16_t)count;
        link->shifts = (uint8_t)set->kernels->estimate(
            shifts + count, set->gaussians[link->state].at, &evidence, least_frames, relevance);
        /* A degenerate Gaussian's shift is pruned, since it could not be read back. */
        for (size_t end = count + link->shifts; count < end; count++)
            frames[count] =
                plausible(&shifts[count].bias, 1) ? evidence.frames[shifts[count].gaussian] : 0;
    }
    free(print->shifts);
    print->shifts = shifts;
    print->shift_count = count;
    prune(print, frames);
    return true;
}
