#include "engine/pretrained.h"

#include "engine/hearing.h"
#include "engine/pack.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "libonnxruntime.so.1"

struct pretrained {
    struct onnx *graph;
    size_t dimensions; /* of both outputs */
};

static bool run(struct onnx_vector *out, const struct pretrained *pretrained, const char *output,
                struct mel_power *frames, size_t count, struct error *err)
{
    const struct onnx_matrix input = {"features", frames->at, count, MEL_POWER_BANDS};
    if (!onnx_run(out, pretrained->graph, input, output, err))
        return false;
    for (size_t i = 0; i < out->count; i++)
        if (!isfinite(out->at[i]))
            return FAIL(err, ERROR_INTERNAL, "the output \"%s\" is not finite", output);
    return !pretrained->dimensions || out->count == pretrained->dimensions ||
           FAIL(err, ERROR_INTERNAL, "the output \"%s\" has %zu numbers, not %zu", output,
                out->count, pretrained->dimensions);
}

static bool check_front_end(const struct onnx *graph, struct error *err)
{
    char name[ONNX_TEXT_SIZE];
    if (!onnx_metadata(name, graph, "front_end", err))
        return false;
    return !strcmp(name, MEL_POWER_NAME) ||
           FAIL(err, ERROR_INVALID,
                "its metadata gives the front_end as \"%s\", and the only one known is \"%s\"",
                name, MEL_POWER_NAME);
}

/* So that a graph of the wrong form is refused now, and not at the first doubtful call. */
static bool rehearse(struct pretrained *pretrained, struct error *err)
{
    struct mel_power frames[100];
    struct onnx_vector vector;
    for (size_t t = 0; t < COUNT(frames); t++)
        for (size_t band = 0; band < MEL_POWER_BANDS; band++)
            frames[t].at[band] = 1 / (float)(1 + band + t % 10);
    if (!run(&vector, pretrained, "enrolled", frames, COUNT(frames), err))
        return false;
    pretrained->dimensions = vector.count;
    return run(&vector, pretrained, "tested", frames, COUNT(frames), err);
}

bool pretrained_read(struct pretrained **out, const char *path, struct bytes file,
                     struct error *err)
{
    struct pretrained *pretrained = *out = calloc(1, sizeof *pretrained);
    if (!pretrained)
        return FAIL_MEMORY(err);
    const char *slash = strrchr(path, '/');
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%.*s/" LIBRARY, slash ? (int)(slash - path) : 1,
             slash ? path : ".");
    const bool ok =
        onnx_open(&pretrained->graph, access(beside, F_OK) ? LIBRARY : beside, file, err) &&
        check_front_end(pretrained->graph, err) && rehearse(pretrained, err);
    if (!ok && err->code == ERROR_INTERNAL)
        err->code = ERROR_INVALID; /* the fault is the file's */
    return ok;
}

void pretrained_free(struct pretrained *pretrained)
{
    if (pretrained)
        onnx_free(pretrained->graph);
    free(pretrained);
}

bool pretrained_features(struct mel_power **out, size_t *count, struct samples audio,
                         struct error *err)
{
    enum { INSET = (WINDOW - MEL_POWER_WINDOW) / 2 }; /* centres it on the engine's frame */
    struct hearing hearing;
    *out = NULL;
    *count = 0;
    const bool ok =
        hearing_of_recording(&hearing, CEPSTRA_MEL, audio, err) &&
        ((*out = malloc((hearing.frames.count + 1) * sizeof **out)) || FAIL_MEMORY(err));
    for (size_t t = 0; ok && t < hearing.frames.count && t * HOP + WINDOW <= audio.count; t++)
        if (hearing.loud[t])
            mel_power_compute(*out + (*count)++, audio.data + t * HOP + INSET);
    hearing_free(&hearing);
    return ok;
}

static bool embed(struct onnx_vector *out, size_t *frames, const struct pretrained *pretrained,
                  const char *output, struct samples audio, struct error *err)
{
    struct mel_power *features;
    out->count = 0;
    const bool ok = pretrained_features(&features, frames, audio, err) &&
                    (!*frames || run(out, pretrained, output, features, *frames, err));
    free(features);
    return ok;
}

static bool prepend(struct bytes *voiceprint, const float *voice, uint32_t size, struct error *err)
{
    enum { TAG_SIZE = sizeof PRETRAINED_TAG - 1, HEADER_SIZE = TAG_SIZE + sizeof size };
    uint8_t *data = malloc(HEADER_SIZE + size + voiceprint->size);
    if (!data)
        return FAIL_MEMORY(err);
    uint8_t *at = mempcpy(data, PRETRAINED_TAG, TAG_SIZE);
    at = mempcpy(at, &size, sizeof size);
    at = mempcpy(at, voice, size);
    at = mempcpy(at, voiceprint->data, voiceprint->size);
    explicit_bzero(voiceprint->data, voiceprint->size);
    free(voiceprint->data);
    *voiceprint = (struct bytes){data, (size_t)(at - data)};
    return true;
}

/* The score is linear in `enrolled`, so this gives the takes' mean score, by their lengths. */
bool pretrained_enrol(struct bytes *voiceprint, const struct pretrained *pretrained,
                      const struct samples *takes, size_t count, struct error *err)
{
    float mean[ONNX_LONGEST_VECTOR] = {0};
    size_t total = 0;
    for (size_t i = 0, frames; i < count; i++) {
        struct onnx_vector take;
        if (!embed(&take, &frames, pretrained, "enrolled", takes[i], err))
            return false;
        total += frames;
        for (size_t k = 0; k < take.count; k++)
            mean[k] += (take.at[k] - mean[k]) * (float)frames / (float)total;
    }
    return !total ||
           prepend(voiceprint, mean, (uint32_t)(pretrained->dimensions * sizeof *mean), err);
}

bool pretrained_hear(struct onnx_vector *out, const struct pretrained *pretrained,
                     struct samples audio, struct error *err)
{
    return embed(out, &(size_t){0}, pretrained, "tested", audio, err);
}

bool pretrained_compare(float *out, struct bytes enrolled, const struct onnx_vector *heard,
                        struct error *err)
{
    struct reader reader = {enrolled, false};
    float voice[ONNX_LONGEST_VECTOR];
    unpack_floats(&reader, voice, heard->count);
    *out = 0;
    for (size_t k = 0; k < heard->count; k++)
        *out += voice[k] * heard->at[k];
    return unpack_end(&reader, "voiceprint", err);
}
