/* The streaming front end: samples in, a frame every 10 ms out. Frames come in whole blocks at
 * fixed places in the audio, so nothing later depends on how the audio was cut. */
#ifndef ENGINE_FRONTEND_H
#define ENGINE_FRONTEND_H

#include "base/bytes.h"
#include "base/error.h"
#include "engine/kernels.h"

enum { FRAME_MS = HOP / SAMPLES_PER_MS, LOG_SCALE = 256 /* fixed-point steps to a nat */ };

enum cepstra_kind {
    CEPSTRA_MEL, /* 32 MFCC, the first being c0 */
    CEPSTRA_LPC, /* the paper's 12 cepstra of a 10th-order predictor */
};

struct frame {
    int16_t cepstra[MAX_CEPSTRA];
    int16_t bands[BANDS];    /* natural log of mel power */
    float level;             /* dB below full scale, in the telephone band */
    uint8_t peak_bin[2];     /* the two strongest spectral peaks */
    uint8_t peak_percent[2]; /* and their share of the power */
    bool clipped;
    bool concealed; /* partly invented by loss concealment, so never scored */
    bool tone;      /* set by engine/activity.h */
};

struct frames {
    struct frame *at;
    size_t count;
};

struct frontend {
    const struct kernels *kernels;
    enum cepstra_kind kind;
    size_t filled;
    uint32_t concealed_hops;
    int16_t samples[BLOCK_SAMPLES];
};

const struct analysis_tables *frontend_tables(void);

void frontend_init(struct frontend *frontend, enum cepstra_kind kind);

/* Takes samples until a block is full, and returns how many it took. */
size_t frontend_write(struct frontend *frontend, const int16_t *samples, size_t count,
                      bool concealed);

static inline bool frontend_full(const struct frontend *frontend)
{
    return frontend->filled == BLOCK_SAMPLES;
}

/* Returns the number of frames: BLOCK when full. Otherwise the stream ends with this call. */
size_t frontend_read(struct frontend *frontend, struct frame out[BLOCK]);

/* All the frames of a recording. The caller frees `out->at`. */
bool frontend_analyse(struct frames *out, enum cepstra_kind kind, struct samples audio,
                      struct error *err);

#endif
