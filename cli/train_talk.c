#include "cli/train_talk.h"

#include "cli/output.h"
#include "cli/parallel.h"
#include "cli/progress.h"
#include "engine/hearing.h"
#include "engine/model_set.h"
#include "engine/talk.h"
#include "engine/ubm_training.h"

#include <stdlib.h>

enum {
    LEAST_SECONDS = 10, /* of a speaker */
    LEAST_SPEAKERS = 2 * COHORT_AXES,
    MOST_SPEAKERS = 1500,
    MOST_CALLS = 25,                /* of one speaker */
    CALL_SAMPLES = 8 * SAMPLE_RATE, /* at most */
    LEAST_FRAMES = 50,
    SAMPLED_FRAMES = 200, /* of each call, for the mixture */
};

struct trainer {
    const struct cli *cli;
    const struct train_corpus *corpus;
    const struct train_speaker *speakers[MOST_SPEAKERS];
    size_t starts[MOST_SPEAKERS + 1]; /* each speaker's first call, and then how many there are */
    size_t count;
    struct progress progress;
    /* What a pass does with the speech of each call, and where it leaves that. */
    bool (*use)(struct trainer *trainer, size_t call, struct frames speech, struct error *err);
    struct world *world;
    struct models *models;
    struct features *frames;
    float (*supervectors)[SUPERVECTOR];
    struct embedding *embeddings;
};

static bool choose_speakers(struct trainer *trainer, struct error *err)
{
    const struct train_corpus *corpus = trainer->corpus;
    size_t able = 0;
    for (size_t i = 0; i < corpus->count; i++)
        able += corpus->speakers[i].seconds >= LEAST_SECONDS;
    if (able < LEAST_SPEAKERS)
        return FAIL(err, ERROR_INVALID,
                    "free speech needs %d speakers with %d seconds each, and the list has %zu",
                    LEAST_SPEAKERS, LEAST_SECONDS, able);
    for (size_t i = 0, seen = 0; i < corpus->count; i++)
        if (corpus->speakers[i].seconds >= LEAST_SECONDS &&
            seen++ * MOST_SPEAKERS / able >= trainer->count)
            trainer->speakers[trainer->count++] = &corpus->speakers[i];
    /* Those who speak at length show best what words and moods do to a voice. */
    for (size_t i = 0; i < trainer->count; i++)
        trainer->starts[i + 1] =
            trainer->starts[i] + (size_t)fmin(sqrt(trainer->speakers[i]->seconds), MOST_CALLS);
    return true;
}

/* The calls are spread over the speaker's utterances, taken end to end. None has more than half of
 * them, so that their words differ. */
static struct samples excerpt(int16_t out[CALL_SAMPLES], const struct train_speaker *speaker,
                              size_t call, size_t calls)
{
    const size_t total = (size_t)(speaker->seconds * SAMPLE_RATE);
    const size_t length = total / 2 < CALL_SAMPLES ? total / 2 : CALL_SAMPLES;
    size_t skip = (total - length) * call / (calls - 1), count = 0;
    for (size_t i = 0; i < speaker->count; i++) {
        const struct samples audio = speaker->utterances[i].audio;
        for (size_t n = skip; n < audio.count && count < length; n++)
            out[count++] = audio.data[n];
        skip -= skip < audio.count ? skip : audio.count;
    }
    return (struct samples){out, count};
}

static bool make_call(void *context, size_t call, unsigned thread, struct error *err)
{
    (void)thread;
    struct trainer *trainer = context;
    int16_t samples[CALL_SAMPLES];
    const size_t *start = trainer->starts;
    while (start[1] <= call)
        start++;
    const struct train_utterance utterance = {
        .audio = excerpt(samples, trainer->speakers[start - trainer->starts], call - start[0],
                         start[1] - start[0])};
    struct frames frames = {0};
    bool *loud = NULL;
    bool ok =
        train_corpus_render(&frames, trainer->corpus, &utterance, CEPSTRA_MEL, 1, call, err) &&
        ((loud = malloc(frames.count + 1)) || FAIL_MEMORY(err));
    /* A line that drowned the speech still shows what lines do. */
    if (ok && activity_select(loud, frames).loud >= LEAST_FRAMES)
        frames = frames_select(frames, loud);
    ok = ok && trainer->use(trainer, call, frames, err);
    free(loud);
    free(frames.at);
    progress_step(&trainer->progress, 1);
    return ok;
}

static bool make_calls(struct trainer *trainer, __typeof__(trainer->use) use, struct error *err)
{
    const size_t calls = trainer->starts[trainer->count];
    trainer->use = use;
    progress_start(&trainer->progress, trainer->cli, "simulated calls", calls);
    const bool ok = parallel_for(calls, trainer->cli->jobs, make_call, trainer, err);
    progress_end(&trainer->progress);
    return ok;
}

static bool sample_frames(struct trainer *trainer, size_t call, struct frames speech,
                          struct error *err)
{
    (void)err;
    struct features *out = trainer->frames + call * SAMPLED_FRAMES;
    struct moments moments = {0};
    struct normaliser normaliser;
    for (size_t i = 0; i < SAMPLED_FRAMES; i++) {
        features_compute(&out[i], CEPSTRA_MEL, speech, i * speech.count / SAMPLED_FRAMES);
        moments_add(&moments, &out[i]);
    }
    normaliser_fit(&normaliser, CEPSTRA_MEL, &moments);
    for (size_t i = 0; i < SAMPLED_FRAMES; i++)
        normaliser_apply(&normaliser, &out[i]);
    return true;
}

static bool adapt(struct trainer *trainer, size_t call, struct frames speech, struct error *err)
{
    (void)err;
    struct ubm_statistics statistics = {0};
    ubm_gather(&statistics, &(struct moments){0}, &trainer->world->ubm, speech);
    supervector_adapt(trainer->supervectors[call], &trainer->world->ubm, &statistics);
    return true;
}

static bool fit_world(struct trainer *t, struct error *err)
{
    const size_t calls = t->starts[t->count];
    t->frames = calloc(calls, SAMPLED_FRAMES * sizeof *t->frames);
    t->supervectors = calloc(calls, sizeof *t->supervectors);
    return ((t->frames && t->supervectors) || FAIL_MEMORY(err)) && world_new(&t->world, err) &&
           make_calls(t, sample_frames, err) &&
           ubm_train(&t->world->ubm, t->frames, calls * SAMPLED_FRAMES, err) &&
           make_calls(t, adapt, err) &&
           world_train_axes(t->world, t->supervectors, t->starts, t->count, err);
}

bool train_ubm(const struct cli *cli, const struct train_corpus *corpus, const char *path,
               struct error *err)
{
    struct trainer trainer = {.cli = cli, .corpus = corpus};
    struct output_file file = {0};
    bool ok =
        choose_speakers(&trainer, err) && output_open(&file, path, err) && fit_world(&trainer, err);
    if (ok)
        world_write(trainer.world, file.stream);
    ok = ok && output_commit(&file, err);
    output_close(&file);
    free(trainer.frames);
    free(trainer.supervectors);
    free(trainer.world);
    return ok;
}

static bool embed(struct trainer *trainer, size_t call, struct frames speech, struct error *err)
{
    return talk_embed(&trainer->embeddings[call], trainer->models->network, speech, err);
}

bool train_cohort(const struct cli *cli, const struct train_corpus *corpus, const char *set,
                  const char *path, struct error *err)
{
    struct trainer trainer = {.cli = cli,
                              .corpus = corpus,
                              .embeddings =
                                  calloc(MOST_SPEAKERS, MOST_CALLS * sizeof *trainer.embeddings)};
    struct cohort *cohort = calloc(1, sizeof *cohort);
    struct output_file file = {0};
    bool ok = ((cohort && trainer.embeddings) || FAIL_MEMORY(err)) &&
              choose_speakers(&trainer, err) && models_load(&trainer.models, set, err) &&
              (trainer.models->network || FAIL(err, ERROR_INVALID, "the set has no network")) &&
              output_open(&file, path, err) && make_calls(&trainer, embed, err);
    if (ok) {
        cohort->network = trainer.models->network_digest;
        cohort_train(cohort, trainer.embeddings, trainer.starts, trainer.count);
        cohort_write(cohort, file.stream);
        ok = output_commit(&file, err);
    }
    output_close(&file);
    models_free(trainer.models);
    free(trainer.embeddings);
    free(cohort);
    return ok;
}
