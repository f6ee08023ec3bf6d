/* What the voice network and the phone network are both made of, as models/layers.py trains it.
 * A layer is immutable once read, and then shared by threads. */
#ifndef ENGINE_LAYER_H
#define ENGINE_LAYER_H

#include "engine/frontend.h"
#include "engine/pack.h"

/* The number of outputs comes from the file. Release a layer also after a failure. */
bool layer_read(struct dense *layer, struct reader *reader, size_t inputs, struct error *err);
void layer_free(struct dense *layer);

/* A time-delay layer adds to each row of `x` what it makes of that row and those `step` before and
 * after it. */
bool layer_read_delay(struct dense *layer, struct reader *reader, size_t width, struct error *err);
bool layer_delay(float *x, const struct kernels *kernels, const struct dense *layer, size_t step,
                 size_t rows, struct error *err);

/* Both take a multiple of WIDEST units. The first zeroes those that are negative. */
void units_rectify(float *units, size_t count);
void units_add(float *restrict to, const float *restrict more, size_t count);

/* The mean of the marked frames' bands, and one frame's bands less that mean, in nats. */
void bands_mean(float out[BANDS], struct frames frames, const bool *marked);
void bands_centre(float *restrict out, const struct frame *frame, const float *restrict mean);

#endif
