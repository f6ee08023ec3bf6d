#include "engine/frontend.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LOW_HZ = 100, HIGH_HZ = 3800, CLIP_LEVEL = 32000 /* just under µ-law's largest value */ };

static struct analysis_tables tables;

static double mel(double hz)
{
    return log(1 + hz / 700);
}

static void fill_window(void)
{
    double energy = 0;
    for (size_t n = 0; n < WINDOW; n++) {
        tables.window[n] = (float)(0.54 - 0.46 * cos(2 * M_PI * (double)n / (WINDOW - 1)));
        energy += tables.window[n] * tables.window[n];
    }
    /* The bins then add up to the mean square. The kernel's spectrum is twice too large. */
    for (size_t n = 0; n < WINDOW; n++)
        tables.window[n] /= (float)(32768 * 2 * sqrt(energy * BINS));
}

static void fill_tables(void)
{
    fill_window();
    for (unsigned k = 0; k < BINS; k++) {
        const double angle = M_PI * k / BINS, hz = (double)k * SAMPLE_RATE / FFT_SIZE;
        tables.cosine[k] = (float)cos(angle);
        tables.sine[k] = (float)sin(angle);
        for (unsigned bit = 1; bit < BINS; bit *= 2)
            tables.reversed[k] = (uint8_t)(2 * tables.reversed[k] + !!(k & bit));
        if (hz >= 200 && hz <= 3600)
            tables.deemphasis[k] = (float)(1 / (1 + 0.97 * 0.97 - 2 * 0.97 * cos(angle)));

        const double corner = (BANDS + 1) * (mel(hz) - mel(LOW_HZ)) / (mel(HIGH_HZ) - mel(LOW_HZ));
        tables.rise[k] = (float)(corner - floor(corner));
        for (int above = 0; above < BANDS + 2; above++)
            tables.edge[above] += corner < above;
    }
    /* c0 is halved to fit in fixed point. */
    for (int c = 0; c < MAX_CEPSTRA; c++)
        for (int band = 0; band < BANDS; band++)
            tables.dct[c][band] =
                (float)(sqrt((c ? 2.0 : 0.25) / BANDS) * cos(M_PI * c * (band + 0.5) / BANDS));
}

const struct analysis_tables *frontend_tables(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    return &tables;
}

void frontend_init(struct frontend *frontend, enum cepstra_kind kind)
{
    *frontend = (struct frontend){.kernels = kernels_best(), .kind = kind, .filled = 1};
}

size_t frontend_write(struct frontend *frontend, const int16_t *samples, size_t count,
                      bool concealed)
{
    const size_t start = frontend->filled, room = BLOCK_SAMPLES - start;
    if (count > room)
        count = room;
    memcpy(frontend->samples + start, samples, count * sizeof *samples);
    frontend->filled += count;
    for (size_t n = start; concealed && n < frontend->filled; n++)
        frontend->concealed_hops |= 1U << (n - 1) / HOP;
    return count;
}

static bool clipped(const int16_t *hop)
{
    int16_t hits = 0;
    for (size_t n = 0; n < HOP; n++)
        hits = (int16_t)(hits + (hop[n] >= CLIP_LEVEL) + (hop[n] <= -CLIP_LEVEL));
    return hits >= 2;
}

static void to_fixed_point(int16_t (*to)[BLOCK], float (*from)[BLOCK], size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t t = 0; t < BLOCK; t++)
            to[row][t] = (int16_t)(from[row][t] * LOG_SCALE);
}

size_t frontend_read(struct frontend *frontend, struct frame out[BLOCK])
{
    if (frontend->filled <= WINDOW)
        return 0;
    const size_t count = (frontend->filled - 1 - WINDOW) / HOP + 1;
    struct analysis block;
    frontend->kernels->spectrum(&block, frontend_tables(), frontend->samples);
    if (frontend->kind == CEPSTRA_LPC)
        frontend->kernels->prediction(&block, frontend_tables(), frontend->samples);

    int16_t cepstra[MAX_CEPSTRA][BLOCK], bands[BANDS][BLOCK];
    to_fixed_point(cepstra, block.cepstra, MAX_CEPSTRA);
    to_fixed_point(bands, block.bands, BANDS);
    for (size_t t = 0; t < count; t++) {
        struct frame *frame = &out[t];
#pragma GCC unroll 32
        for (size_t c = 0; c < MAX_CEPSTRA; c++)
            frame->cepstra[c] = cepstra[c][t];
#pragma GCC unroll 40
        for (size_t band = 0; band < BANDS; band++)
            frame->bands[band] = bands[band][t];
        for (size_t peak = 0; peak < 2; peak++) {
            frame->peak_bin[peak] = (uint8_t)block.peak_bin[peak][t];
            frame->peak_percent[peak] = (uint8_t)(100 * block.peak_share[peak][t] + 0.5F);
        }
        frame->level = block.level[t] * (float)(10 / M_LN10);
        /* The window's middle hop carries most of its weight. */
        frame->clipped = clipped(frontend->samples + 1 + (t + 1) * HOP);
        frame->concealed = frontend->concealed_hops >> (t + 1) & 1;
        frame->tone = false;
    }

    frontend->filled -= count * HOP;
    frontend->concealed_hops >>= count;
    memmove(frontend->samples, frontend->samples + count * HOP,
            frontend->filled * sizeof *frontend->samples);
    return count;
}

bool frontend_analyse(struct frames *out, enum cepstra_kind kind, struct samples audio,
                      struct error *err)
{
    *out = (struct frames){malloc((audio.count / HOP + BLOCK) * sizeof *out->at), 0};
    if (!out->at)
        return FAIL_MEMORY(err);
    struct frontend frontend;
    frontend_init(&frontend, kind);
    for (size_t done = 0; done < audio.count;) {
        done += frontend_write(&frontend, audio.data + done, audio.count - done, false);
        out->count += frontend_read(&frontend, out->at + out->count);
    }
    return true;
}
