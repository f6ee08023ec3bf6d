#include "codecs/resampler.h"

#include <soxr.h>

enum { BLOCK = 512 };

bool resampler_open(struct resampler *out, unsigned rate, resampler_output *output, void *context,
                    struct error *err)
{
    *out = (struct resampler){.output = output, .context = context};
    if (rate < SAMPLE_RATE || rate > RESAMPLER_MAX_RATE)
        return FAIL(err, ERROR_INVALID, "a sample rate of %u Hz is outside %d to %d", rate,
                    SAMPLE_RATE, RESAMPLER_MAX_RATE);
    if (rate == SAMPLE_RATE)
        return true;

    soxr_io_spec_t io = soxr_io_spec(SOXR_INT16_I, SOXR_INT16_I);
    io.flags = SOXR_NO_DITHER; /* dither is seeded from the clock */
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_MQ, 0);
    soxr_runtime_spec_t runtime = soxr_runtime_spec(1);
    runtime.log2_min_dft_size = runtime.log2_large_dft_size = 8; /* short blocks: less delay */
    soxr_error_t problem = NULL;
    out->soxr = soxr_create(rate, SAMPLE_RATE, 1, &problem, &io, &quality, &runtime);
    return out->soxr || FAIL(err, ERROR_INTERNAL, "cannot resample: %s", problem);
}

void resampler_close(struct resampler *resampler)
{
    if (resampler->soxr)
        soxr_delete(resampler->soxr);
    resampler->soxr = NULL;
}

/* NULL samples drain the filter. */
static soxr_error_t convert(struct resampler *resampler, const int16_t *samples, size_t count)
{
    size_t made = 0;
    do {
        int16_t block[BLOCK];
        size_t used = 0;
        soxr_error_t problem =
            soxr_process(resampler->soxr, samples, count, &used, block, BLOCK, &made);
        if (problem)
            return problem;
        if (made)
            resampler->output(resampler->context, block, made);
        if (samples) {
            samples += used;
            count -= used;
        }
    } while (count || made == BLOCK);
    return NULL;
}

bool resampler_push(struct resampler *resampler, int16_t *samples, size_t count, struct error *err)
{
    if (!count)
        return true;
    if (!resampler->soxr) {
        resampler->output(resampler->context, samples, count);
        return true;
    }
    resampler->holding = true;
    soxr_error_t problem = convert(resampler, samples, count);
    return !problem || FAIL(err, ERROR_INTERNAL, "cannot resample: %s", problem);
}

size_t resampler_held(const struct resampler *resampler)
{
    return resampler->holding ? (size_t)soxr_delay(resampler->soxr) + 1 : 0;
}

void resampler_flush(struct resampler *resampler)
{
    if (!resampler->holding)
        return;
    resampler->holding = false;
    /* A failure stays in the soxr object, and the next push reports it. */
    if (!convert(resampler, NULL, 0))
        soxr_clear(resampler->soxr);
}
