/* The time-delay layers with which both the voice network and the phone network begin: mel bands
 * in, a row of units every 20 ms out. Immutable once read, and then shared by threads. */
#ifndef ENGINE_TRUNK_H
#define ENGINE_TRUNK_H

#include "engine/frontend.h"
#include "engine/pack.h"

/* These mirror models/network.py. The layers' widths come from the file. */
enum { STEM_FRAMES = 6, STEM_HOP = 2, BLOCKS = 4 };

struct trunk {
    const struct kernels *kernels;
    struct dense stem, blocks[BLOCKS];
};

/* Release a layer or a trunk also after a failure. */
bool layer_read(struct dense *layer, struct reader *reader, size_t inputs, struct error *err);
void layer_free(struct dense *layer);
bool trunk_read(struct trunk *out, struct reader *reader, struct error *err);
void trunk_free(struct trunk *trunk);

/* The mean of the marked frames' bands, and one frame's bands less that mean, in nats. */
void bands_mean(float out[BANDS], struct frames frames, const bool *marked);
void bands_centre(float *restrict out, const struct frame *frame, const float *restrict mean);

static inline size_t trunk_rows(size_t frames)
{
    return frames < STEM_FRAMES ? 0 : (frames - STEM_FRAMES) / STEM_HOP + 1;
}

/* `bands` holds centred frames, end to end. Each row of `out` has `stem.outputs` units. */
bool trunk_run(float *out, const struct trunk *trunk, const float *bands, size_t rows,
               struct error *err);

static inline float rectified(float x)
{
    return x > 0 ? x : 0;
}

#endif
