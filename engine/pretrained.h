/* A pretrained voice network, from an ONNX file whose metadata names its `front_end`. The graph
 * takes the `features` of the speech, frame by frame, and holds its own back end: how alike two
 * voices are is the dot product of one's output `enrolled` with the other's output `tested`.
 * Cosine scoring, PLDA and score normalisation against a cohort can all be put in that form.
 *
 * Immutable and shared by threads. It takes milliseconds for each second of speech. */
#ifndef ENGINE_PRETRAINED_H
#define ENGINE_PRETRAINED_H

#include "engine/mel_power.h"
#include "engine/onnx.h"

struct pretrained;

/* `file` holds what is at `path`. The runtime is libonnxruntime.so.1 in the same folder, or else
 * the system's. Release `*out` with pretrained_free(), also after a failure. */
bool pretrained_read(struct pretrained **out, const char *path, struct bytes file,
                     struct error *err);
void pretrained_free(struct pretrained *pretrained);

/* The input for a recording: the frames that hold speech. The caller frees `*out`. */
bool pretrained_features(struct mel_power **out, size_t *count, struct samples audio,
                         struct error *err);

/* Puts the voice of the takes before a packed voiceprint, where unpack_pretrained() finds it. */
bool pretrained_enrol(struct bytes *voiceprint, const struct pretrained *pretrained,
                      const struct samples *takes, size_t count, struct error *err);

/* `out` is empty if the recording holds no speech. */
bool pretrained_hear(struct onnx_vector *out, const struct pretrained *pretrained,
                     struct samples audio, struct error *err);

bool pretrained_compare(float *out, struct bytes enrolled, const struct onnx_vector *heard,
                        struct error *err);

#endif
