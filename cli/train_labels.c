#include "cli/train_labels.h"

#include "base/random.h"
#include "cli/output.h"
#include "cli/parallel.h"
#include "cli/progress.h"
#include "engine/layer.h"
#include "engine/model_set.h"
#include "engine/script_graphs.h"
#include "engine/training.h"

#include <stdlib.h>

struct labeller {
    const struct train_corpus *corpus;
    const struct models *models;
    FILE *stream;
    struct progress progress;
};

struct record {
    int16_t bands[BANDS];
    int16_t state, before, after; /* PHONES stands for the word's edge */
};

/* Each aligner fills a sound for every frame, and sets `*found` if the text fits at all. */
static bool align_by_gaussians(struct sound *out, bool *found, const struct phone_set *set,
                               struct frames frames, const char *phones, struct error *err)
{
    struct example example;
    struct label labels[LONGEST_EXAMPLE];
    const bool ok = example_make(&example, frames, phones, set->kind, err) &&
                    (!example.frames || example_align(labels, &example, set, err));
    *found = example.frames;
    for (size_t t = 0; ok && t < example.frames; t++)
        out[t] = labels[t].state == SILENCE ? sound_of_silence
                                            : sound_of(&example.chain, labels[t].link);
    example_free(&example);
    return ok;
}

static bool align_by_network(struct sound *out, bool *found, const struct phone_network *network,
                             struct utterance utterance, const char *phones, struct error *err)
{
    struct script *script = NULL;
    struct sound_scores scores = {0};
    struct passage path[LONGEST_EXAMPLE / ROW_FRAMES];
    const bool ok = script_of_phones(&script, phones, err) &&
                    phone_network_score(&scores, network, utterance, err) &&
                    graph_search(path, found, &script->expected, GRAPH_END, scores, err);
    for (size_t t = 0; ok && *found && t < utterance.frames.count; t++) {
        const size_t row = (t - scores.first_frame) / ROW_FRAMES;
        out[t] = t >= scores.first_frame && row < scores.count ? path[row].sound : sound_of_silence;
    }
    free(scores.rows);
    script_free(script);
    return ok;
}

static void write_records(FILE *stream, struct utterance utterance, const struct sound *sounds)
{
    float mean[BANDS];
    bands_mean(mean, utterance.frames, utterance.loud);
    flockfile(stream);
    for (size_t t = 0; t < utterance.frames.count; t++) {
        struct record record = {.state = sounds[t].state,
                                .before = (int16_t)(sounds[t].before - BEFORE),
                                .after = (int16_t)(sounds[t].after - AFTER)};
        for (size_t band = 0; band < BANDS; band++)
            record.bands[band] =
                (int16_t)(utterance.frames.at[t].bands[band] - (int)(mean[band] * LOG_SCALE));
        fwrite(&record, sizeof record, 1, stream);
    }
    funlockfile(stream);
}

static bool label_frames(const struct labeller *labeller, struct frames frames, const char *phones,
                         struct error *err)
{
    const struct models *models = labeller->models;
    struct sound sounds[LONGEST_EXAMPLE] = {0};
    bool loud[LONGEST_EXAMPLE], found = false;
    if (frames.count > LONGEST_EXAMPLE)
        return true;
    const struct utterance utterance = {frames, loud, activity_select(loud, frames)};
    const bool ok =
        models->phone_network
            ? align_by_network(sounds, &found, models->phone_network, utterance, phones, err)
            : align_by_gaussians(sounds, &found, models->phones, frames, phones, err);
    if (ok && found)
        write_records(labeller->stream, utterance, sounds);
    return ok;
}

static bool label_call(const struct labeller *labeller, const struct train_utterance *utterance,
                       uint64_t *random, struct error *err)
{
    const double speed = 0.88 + 0.26 * random_share(random);
    struct frames frames = {0};
    const bool ok =
        train_corpus_render(&frames, labeller->corpus, utterance, labeller->models->phones->kind,
                            speed, random_next(random), err) &&
        label_frames(labeller, frames, utterance->phones, err);
    free(frames.at);
    return ok;
}

static bool label_speaker(void *context, size_t index, unsigned thread, struct error *err)
{
    (void)thread;
    struct labeller *labeller = context;
    const struct train_speaker *speaker = &labeller->corpus->speakers[index];
    /* Realignment draws other lines than the first alignment did. */
    uint64_t random = 2 * index + !labeller->models->phone_network;
    bool ok = true;
    for (size_t i = 0; i < speaker->count; i++) {
        const struct train_utterance *utterance = &speaker->utterances[i];
        for (unsigned line = 0; ok && utterance->phones && line < utterance->lines; line++)
            ok = label_call(labeller, utterance, &random, err);
    }
    progress_step(&labeller->progress, 1);
    return ok;
}

bool train_labels(const struct cli *cli, const struct train_corpus *corpus, const char *model_set,
                  const char *path, struct error *err)
{
    struct models *models = NULL;
    struct output_file file = {0};
    bool ok = models_load(&models, model_set, err) && output_open(&file, path, err);
    if (ok) {
        struct labeller labeller = {.corpus = corpus, .models = models, .stream = file.stream};
        progress_start(&labeller.progress, cli, "speakers", corpus->count);
        ok = parallel_for(corpus->count, cli->jobs, label_speaker, &labeller, err) &&
             output_commit(&file, err);
        progress_end(&labeller.progress);
    }
    output_close(&file);
    models_free(models);
    return ok;
}
