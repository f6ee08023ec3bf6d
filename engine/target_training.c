#include "engine/target_training.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENTS = 4, STEPS_PER_GAUSSIAN = 3 };

static int8_t quantise(float value)
{
    return (int8_t)lrintf(fmaxf(-127, fminf(value, 127)));
}

/* Gives each of a state's frames to its likeliest Gaussian, and returns how many there are. */
static size_t cluster(struct statistics *out, const struct target_decoding *takes, size_t count,
                      size_t s, bool first)
{
    size_t frames = 0;
    memset(out, 0, sizeof *out);
    for (const struct target_decoding *take = takes; take < takes + count; take++) {
        for (size_t t = s ? take->ends[s - 1] : 0; t < take->ends[s]; t++, frames++) {
            float fits[TARGET_MIXTURE], shares[MIXTURE] = {0};
            struct features x = {0};
            shares[first ? 0 : target_state_fit(fits, &take->target->states[s], &take->frames[t])] =
                1;
            memcpy(x.at, take->frames[t].at, sizeof take->frames[t].at);
            statistics_add(out, shares, &x);
        }
    }
    return frames;
}

/* One Gaussian grows to four by splitting, as far as the frames allow. */
static void estimate_state(struct target *target, const struct target_decoding *takes, size_t count,
                           size_t s)
{
    static const float no_floor[MAX_FEATURES];
    struct target_state *state = &target->states[s];
    struct statistics statistics;
    struct gaussians gaussians = {0};
    for (size_t step = 0; step < TARGET_MIXTURE * STEPS_PER_GAUSSIAN; step++) {
        const size_t frames = cluster(&statistics, takes, count, s, step == 0);
        gaussians_update(&gaussians, &statistics, no_floor, 1, 1 + step / STEPS_PER_GAUSSIAN);
        for (size_t k = 0; k < TARGET_MIXTURE; k++) {
            const float weight = gaussians.at[k].weight;
            const struct gaussian *g = &gaussians.at[weight > 0 ? k : 0];
            state->log_weights[k] = quantise(TARGET_SCALE * logf(weight + 1e-9F));
            for (size_t d = 0; d < TARGET_FEATURES; d++)
                state->means[k][d] = quantise(g->mean[d]);
        }
        state->stay = (uint8_t)fminf((float)(STAY_SCALE * frames) / (float)count, UINT8_MAX);
    }
}

static bool realign(struct target_decoding *take, struct error *err)
{
    const size_t frames = take->grid.frames;
    take->grid.frames = 0; /* what it saved is of the last model */
    if (!grid_extend(&take->grid, frames, err))
        return false;
    search_path(take->ends, &take->grid, SEARCH_VITERBI, NULL);
    return true;
}

bool target_train(struct voiceprint *print, const struct spread *spread, struct alignment *takes,
                  size_t count, struct error *err)
{
    /* A phone has three links, so two links to a state give it 1.5. */
    const size_t links = print->chain.length - 2, wanted = (links + 1) / 2;
    const size_t room = voiceprint_target_room(print->chain.length);
    struct target *target = &print->target;
    target->length = wanted < room ? wanted : room;
    target->states = calloc(target->length, sizeof *target->states);
    struct target_decoding *decodings = calloc(count, sizeof *decodings);
    bool ok = (target->states && decodings) || FAIL_MEMORY(err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = target_decoding_start(&decodings[i], target, spread, &takes[i].decoding, err);
        for (size_t s = 0; ok && s < target->length; s++)
            decodings[i].ends[s] = takes[i].decoding.ends[(s + 1) * links / target->length - 1];
    }
    for (int round = 0; ok && round < ALIGNMENTS; round++) {
        for (size_t i = 0; ok && round && i < count; i++)
            ok = realign(&decodings[i], err);
        for (size_t s = 0; ok && s < target->length; s++)
            estimate_state(target, decodings, count, s);
    }
    for (size_t i = 0; decodings && i < count; i++)
        target_decoding_free(&decodings[i]);
    free(decodings);
    return ok;
}
