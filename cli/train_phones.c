#include "cli/train_phones.h"

#include "base/random.h"
#include "cli/output.h"
#include "cli/parallel.h"
#include "cli/progress.h"
#include "engine/phone_file.h"
#include "engine/training.h"

#include <stdlib.h>
#include <string.h>

enum { SECONDS_PER_SPEAKER = 240 }; /* so that a few long readers don't set the models alone */

struct trainer {
    const struct train_corpus *corpus;
    struct phone_set *set;
    struct job {
        const struct train_utterance *utterance;
        struct example example;
    } * jobs;
    size_t count, round;
    struct tally *tallies; /* one a thread */
    struct progress progress;
};

static bool choose_utterances(struct trainer *trainer, struct error *err)
{
    const struct train_corpus *corpus = trainer->corpus;
    size_t most = 1;
    for (size_t i = 0; i < corpus->count; i++)
        most += corpus->speakers[i].count;
    trainer->jobs = calloc(most, sizeof *trainer->jobs);
    if (!trainer->jobs)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < corpus->count; i++) {
        const struct train_speaker *speaker = &corpus->speakers[i];
        size_t samples = 0;
        for (size_t j = 0; j < speaker->count && samples / SAMPLE_RATE < SECONDS_PER_SPEAKER; j++) {
            if (speaker->utterances[j].phones) {
                trainer->jobs[trainer->count++].utterance = &speaker->utterances[j];
                samples += speaker->utterances[j].audio.count;
            }
        }
    }
    return true;
}

static bool render(void *context, size_t index, unsigned thread, struct error *err)
{
    (void)thread;
    struct trainer *trainer = context;
    struct job *job = &trainer->jobs[index];
    uint64_t random = index;
    const double speed = 0.93 + 0.14 * random_share(&random);
    struct frames frames = {0};
    const bool ok =
        train_corpus_render(&frames, trainer->corpus, job->utterance, trainer->set->kind, speed,
                            random_next(&random), err) &&
        example_make(&job->example, frames, job->utterance->phones, trainer->set->kind, err);
    free(frames.at);
    progress_step(&trainer->progress, 1);
    return ok;
}

static bool gather(void *context, size_t index, unsigned thread, struct error *err)
{
    struct trainer *trainer = context;
    progress_step(&trainer->progress, 1);
    return training_gather(&trainer->tallies[thread], trainer->set, trainer->round,
                           &trainer->jobs[index].example, err);
}

static bool run(struct trainer *trainer, const struct cli *cli, struct error *err)
{
    progress_start(&trainer->progress, cli, "simulated calls", trainer->count);
    bool ok = parallel_for(trainer->count, cli->jobs, render, trainer, err);
    progress_end(&trainer->progress);

    progress_start(&trainer->progress, cli, "alignments", trainer->count * TRAINING_ROUNDS);
    for (; ok && trainer->round < TRAINING_ROUNDS; trainer->round++) {
        memset(trainer->tallies, 0, cli->jobs * sizeof *trainer->tallies);
        ok = parallel_for(trainer->count, cli->jobs, gather, trainer, err) &&
             training_update(trainer->set, trainer->tallies, cli->jobs, trainer->round, err);
    }
    progress_end(&trainer->progress);
    return ok;
}

static bool report(const struct cli *cli, const struct tally *tally, struct error *err)
{
    const double hours = tally->frames * FRAME_MS / 3.6e6, score = tally->score / tally->frames;
    if (cli->json)
        return output_json(json_pack("{s:i, s:f, s:f}", "utterances", (int)tally->examples, "hours",
                                     hours, "log_likelihood", score),
                           err);
    printf("utterances %zu\nhours %.2f\nlog_likelihood %.2f\n", tally->examples, hours, score);
    return true;
}

bool train_phones(const struct cli *cli, const struct train_corpus *corpus, enum cepstra_kind kind,
                  const char *path, struct error *err)
{
    struct trainer trainer = {.corpus = corpus, .tallies = calloc(cli->jobs, sizeof(struct tally))};
    struct output_file file = {0};
    bool ok = (trainer.tallies || FAIL_MEMORY(err)) && output_open(&file, path, err) &&
              phone_set_new(&trainer.set, kind, err) && choose_utterances(&trainer, err) &&
              run(&trainer, cli, err);
    if (ok) {
        phone_set_write(trainer.set, file.stream);
        ok = output_commit(&file, err) && report(cli, trainer.tallies, err);
    }
    output_close(&file);
    for (size_t i = 0; i < trainer.count; i++)
        example_free(&trainer.jobs[i].example);
    free(trainer.jobs);
    free(trainer.set);
    free(trainer.tallies);
    return ok;
}
