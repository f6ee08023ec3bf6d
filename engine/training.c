#include "engine/training.h"

#include "engine/viterbi.h"

#include <stdlib.h>

enum { FRAMES_PER_GAUSSIAN = 30 };

bool example_make(struct example *out, struct frames frames, const char *phones,
                  enum cepstra_kind kind, struct error *err)
{
    *out = (struct example){0};
    if (!chain_parse(&out->chain, phones, NULL, err))
        return false;
    if (frames.count > LONGEST_EXAMPLE || frames.count < out->chain.length ||
        out->chain.length > MAX_LINKS)
        return true;
    bool speech[LONGEST_EXAMPLE];
    out->levels = activity_select(speech, frames);
    if (!out->levels.loud)
        return true;
    out->features = calloc(frames.count, sizeof *out->features);
    if (!out->features)
        return FAIL_MEMORY(err);
    out->frames = frames.count;
    struct normaliser normaliser;
    normaliser_of_speech(&normaliser, kind, frames, speech);
    for (size_t t = 0; t < frames.count; t++) {
        features_compute(&out->features[t], kind, frames, t);
        normaliser_apply(&normaliser, &out->features[t]);
    }
    return true;
}

void example_free(struct example *example)
{
    free(example->chain.links);
    free(example->features);
}

struct aligner {
    const struct phone_set *set;
    const struct example *example;
    struct grid by_state; /* a long text passes through the same state many times */
};

enum { WIDE = 300 }; /* a beam in nats; a narrower one lags behind in long sentences */

static struct cell evaluate_state(void *context, size_t t, size_t state)
{
    const struct aligner *alignment = context;
    float posteriors[MIXTURE];
    const struct features *x = &alignment->example->features[t];
    return grid_cell(phone_set_score(alignment->set, state, x, posteriors), state == SILENCE);
}

static size_t emitter(struct aligner *alignment, size_t t, struct link link)
{
    struct grid *grid = &alignment->by_state;
    return link.pause && grid_at(grid, t, SILENCE)->score > grid_at(grid, t, link.state)->score
               ? SILENCE
               : link.state;
}

static struct cell evaluate_link(void *context, size_t t, size_t link)
{
    struct aligner *alignment = context;
    const size_t state = emitter(alignment, t, alignment->example->chain.links[link]);
    return *grid_at(&alignment->by_state, t, state);
}

/* With no models yet, the links share the speech evenly, and the first Gaussian takes it all. */
static void gather_flat(struct tally *tally, const struct example *example)
{
    const float posteriors[MIXTURE] = {1};
    const size_t inner = example->chain.length - 2,
                 speech = example->levels.end - example->levels.first;
    for (size_t t = 0; t < example->frames; t++) {
        const bool outside = t < example->levels.first || t >= example->levels.end;
        const size_t link = outside ? 0 : 1 + (t - example->levels.first) * inner / speech;
        statistics_add(&tally->states[example->chain.links[link].state], posteriors,
                       &example->features[t]);
    }
}

static void label_path(struct label *out, struct aligner *alignment, const uint16_t *ends)
{
    const struct chain *chain = &alignment->example->chain;
    for (size_t i = 0, t = 0; i < chain->length; i++) {
        const struct link link = chain->links[i];
        /* A link's first frame stays its own, or a weak consonant would dwindle to nothing. */
        for (const size_t start = t; t < ends[i]; t++)
            out[t] = (struct label){
                (uint16_t)i, (uint8_t)(t == start ? link.state : emitter(alignment, t, link))};
    }
}

bool example_align(struct label *out, const struct example *example, const struct phone_set *set,
                   struct error *err)
{
    struct aligner alignment = {set, example, {STATES, 0, evaluate_state, &alignment, 0, 0, 0}};
    struct grid grid = {
        .states = example->chain.length, .evaluate = evaluate_link, .context = &alignment};
    uint16_t ends[MAX_LINKS];
    const bool ok = grid_extend(&alignment.by_state, example->frames, err) &&
                    grid_extend(&grid, example->frames, err);
    if (ok) {
        viterbi_whole(ends, &grid, WIDE);
        label_path(out, &alignment, ends);
    }
    grid_free(&grid);
    grid_free(&alignment.by_state);
    return ok;
}

bool training_gather(struct tally *tally, const struct phone_set *set, size_t round,
                     const struct example *example, struct error *err)
{
    if (!example->frames)
        return true;
    tally->frames += (double)example->frames;
    tally->examples++;
    if (round == 0) {
        gather_flat(tally, example);
        return true;
    }

    struct label labels[LONGEST_EXAMPLE] = {0};
    if (!example_align(labels, example, set, err))
        return false;
    for (size_t i = 0; i < example->chain.length; i++)
        tally->visits[example->chain.links[i].state]++;
    for (size_t t = 0; t < example->frames; t++) {
        float posteriors[MIXTURE];
        tally->score += phone_set_score(set, labels[t].state, &example->features[t], posteriors);
        statistics_add(&tally->states[labels[t].state], posteriors, &example->features[t]);
    }
    return true;
}

static void merge(struct tally *into, const struct tally *from)
{
    for (size_t s = 0; s < STATES; s++) {
        statistics_merge(&into->states[s], &from->states[s]);
        into->visits[s] += from->visits[s];
    }
    into->examples += from->examples;
    into->score += from->score;
    into->frames += from->frames;
}

/* One Gaussian for all the frames. */
static struct gaussian pool(const struct tally *tally)
{
    struct statistics all = {0};
    for (size_t s = 0; s < STATES; s++)
        statistics_merge(&all, &tally->states[s]);
    for (size_t k = 1; k < MIXTURE; k++) {
        all.count[0] += all.count[k];
        for (size_t d = 0; d < MAX_FEATURES; d++) {
            all.sum[0][d] += all.sum[k][d];
            all.squares[0][d] += all.squares[k][d];
        }
        all.count[k] = 0;
    }
    struct gaussians pooled = {0};
    const float no_floor[MAX_FEATURES] = {0};
    gaussians_update(&pooled, &all, no_floor, 1, 1);
    return pooled.at[0];
}

/* Training pauses are clean, but a caller's hold coughs and bangs, which silence must take or the
 * phrase would. So its lightest Gaussian makes way for one that covers every sound. */
static void broaden_silence(struct gaussians *silence, struct gaussian everything)
{
    const float share = 0.06F;
    struct gaussian *lightest = silence->at;
    for (struct gaussian *g = silence->at; g < silence->at + MIXTURE; g++)
        lightest = g->weight < lightest->weight ? g : lightest;
    const float scale = (1 - share) / (1 - lightest->weight);
    for (struct gaussian *g = silence->at; g < silence->at + MIXTURE; g++)
        g->weight *= scale;
    *lightest = everything;
    lightest->weight = share;
}

bool training_update(struct phone_set *set, struct tally *tallies, size_t count, size_t round,
                     struct error *err)
{
    /* Boundaries settle under single Gaussians; the mixtures then double every other round. */
    const size_t wanted = round < 5 ? 1 : round >= 13 ? MIXTURE : (size_t)2 << (round - 5) / 2;
    struct tally *tally = tallies;
    for (size_t i = 1; i < count; i++)
        merge(tally, &tallies[i]);
    if (tally->frames == 0)
        return FAIL(err, ERROR_INVALID, "no utterance has both speech and a text that fits it");

    const struct gaussian pooled = pool(tally);
    float floor[MAX_FEATURES];
    for (size_t d = 0; d < MAX_FEATURES; d++)
        floor[d] = fmaxf(0.05F * pooled.variance[d], 1e-4F);
    for (size_t s = 0; s < STATES; s++) {
        if (round == 0)
            set->gaussians[s].at[0] = pooled; /* a phone that no text has stays so */
        gaussians_update(&set->gaussians[s], &tally->states[s], floor, FRAMES_PER_GAUSSIAN, wanted);
        double frames = 0;
        for (size_t k = 0; k < MIXTURE; k++)
            frames += tally->states[s].count[k];
        set->duration[s] = (float)((frames + 3) / (tally->visits[s] + 1));
    }
    if (round + 1 == TRAINING_ROUNDS)
        broaden_silence(&set->gaussians[SILENCE], pooled);
    phone_set_compile(set);
    return true;
}
