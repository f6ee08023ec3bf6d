/* 16-bit audio at any usual rate to 8 kHz, for files and calls alike. The samples that come out
 * don't depend on how the input was cut. One thread at a time may use a resampler. */
#ifndef CODECS_RESAMPLER_H
#define CODECS_RESAMPLER_H

#include "base/bytes.h"
#include "base/error.h"

enum { RESAMPLER_MAX_RATE = 192000 };

/* `samples` is scratch space, which the callee may change. */
typedef void resampler_output(void *context, int16_t *samples, size_t count);

/* Its owner holds it by value. At 8 kHz it passes samples through and holds no memory. */
struct resampler {
    struct soxr *soxr;
    bool holding; /* has had input since the last flush */
    resampler_output *output;
    void *context;
};

bool resampler_open(struct resampler *out, unsigned rate, resampler_output *output, void *context,
                    struct error *err);
void resampler_close(struct resampler *resampler);

bool resampler_push(struct resampler *resampler, int16_t *samples, size_t count, struct error *err);

/* About how many 8 kHz samples the filter holds, and never fewer. */
size_t resampler_held(const struct resampler *resampler);

/* Writes out what the filter holds. More input may follow. */
void resampler_flush(struct resampler *resampler);

#endif
