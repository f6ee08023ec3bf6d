#include "cli/train_export.h"

#include "cli/output.h"
#include "cli/parallel.h"
#include "cli/progress.h"
#include "codecs/simulator.h"
#include "engine/activity.h"
#include "engine/pretrained.h"

#include <math.h>
#include <stdlib.h>

/* Each speed makes a new voice of every speaker. */
static const double speeds[] = {0.84, 0.92, 1, 1.08, 1.17};

struct export
{
    const struct train_corpus *corpus;
    enum export_kind kind;
    FILE *stream;
    struct progress progress;
};

static bool write_speech(FILE *stream, size_t voice, struct frames frames, struct error *err)
{
    bool *keep = malloc(frames.count + 1);
    if (!keep)
        return FAIL_MEMORY(err);
    activity_select(keep, frames);
    uint32_t header[] = {(uint32_t)voice, 0};
    for (size_t t = 0; t < frames.count; t++)
        header[1] += keep[t];
    flockfile(stream);
    fwrite(header, sizeof header, 1, stream);
    for (size_t t = 0; t < frames.count; t++)
        if (keep[t])
            fwrite(frames.at[t].bands, sizeof frames.at[t].bands, 1, stream);
    funlockfile(stream);
    free(keep);
    return true;
}

static bool write_bands(const struct export *export, size_t voice, struct samples call,
                        struct error *err)
{
    struct frames frames = {0};
    const bool ok = frontend_analyse(&frames, CEPSTRA_MEL, call, err) &&
                    write_speech(export->stream, voice, frames, err);
    free(frames.at);
    return ok;
}

static bool write_mel_power(const struct export *export, size_t voice, struct samples call,
                            struct error *err)
{
    struct mel_power *frames;
    size_t count;
    if (!pretrained_features(&frames, &count, call, err))
        return false;
    const uint32_t header[] = {(uint32_t)voice, (uint32_t)count};
    flockfile(export->stream);
    fwrite(header, sizeof header, 1, export->stream);
    fwrite(frames, sizeof *frames, count, export->stream);
    funlockfile(export->stream);
    free(frames);
    return true;
}

/* A voice's share grows with the root of its speech: a speaker with three words is heard over
 * many lines, and one with ten minutes doesn't drown the rest. */
static bool export_voice(void *context, size_t voice, unsigned thread, struct error *err)
{
    (void)thread;
    struct export *export = context;
    const struct train_speaker *speaker = &export->corpus->speakers[voice / COUNT(speeds)];
    const size_t variant = voice % COUNT(speeds);
    double wanted = 11 * sqrt(speaker->seconds);
    bool ok = true;
    for (size_t i = variant * speaker->count / COUNT(speeds); ok && wanted > 0; i++) {
        const struct train_utterance *utterance = &speaker->utterances[i % speaker->count];
        const struct simulated_line line = {voice << 32 | i, speeds[variant],
                                            export->corpus->babble};
        struct samples call = {0};
        ok = simulator_send(&call, &line, utterance->audio, err) &&
             (export->kind == EXPORT_BANDS ? write_bands : write_mel_power)(export, voice, call,
                                                                            err);
        free(call.data);
        wanted -= fmax(1, (double)utterance->audio.count / SAMPLE_RATE);
    }
    progress_step(&export->progress, 1);
    return ok;
}

bool train_export(const struct cli *cli, const struct train_corpus *corpus, enum export_kind kind,
                  const char *path, struct error *err)
{
    struct output_file file;
    if (!output_open(&file, path, err))
        return false;
    struct export export = {.corpus = corpus, .kind = kind, .stream = file.stream};
    const size_t voices = corpus->count * COUNT(speeds);
    progress_start(&export.progress, cli, "voices", voices);
    const bool ok =
        parallel_for(voices, cli->jobs, export_voice, &export, err) && output_commit(&file, err);
    progress_end(&export.progress);
    output_close(&file);
    return ok;
}
