/* The engine's inner loops. Each is written once over engine/lanes.h and compiled for every CPU
 * level; the levels differ only in rounding. Any thread may call them. */
#ifndef ENGINE_KERNELS_H
#define ENGINE_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum {
    WIDEST = 16, /* floats in the widest vector */

    HOP = 80,     /* samples between frames: 10 ms */
    WINDOW = 240, /* 30 ms */
    FFT_SIZE = 256,
    BINS = FFT_SIZE / 2,
    BANDS = 40,
    MAX_CEPSTRA = 32,
    LPC_ORDER = 10,
    LPC_CEPSTRA = 12,
    BLOCK = WIDEST,                                 /* frames analysed side by side */
    BLOCK_SAMPLES = 1 + (BLOCK - 1) * HOP + WINDOW, /* the first only feeds pre-emphasis */

    MIXTURE = 32, /* Gaussians in a state */
};

struct analysis_tables {
    float window[WINDOW];
    float cosine[BINS], sine[BINS]; /* of 2πk / FFT_SIZE */
    uint8_t reversed[BINS];         /* bit-reversed indices */
    float deemphasis[BINS];         /* undoes pre-emphasis in the telephone band; 0 outside it */
    /* A bin lies on the rising edge of one mel triangle and the falling edge of the one before. */
    uint8_t edge[BANDS + 2]; /* the first bin at or above each corner */
    float rise[BINS];
    float dct[MAX_CEPSTRA][BANDS];
};

/* What analysis finds in a block, one column a frame. Powers are relative to full scale. */
struct analysis {
    float bands[BANDS][BLOCK]; /* natural log of mel power */
    float cepstra[MAX_CEPSTRA][BLOCK];
    float level[BLOCK];         /* natural log of power in the telephone band */
    float peak_bin[2][BLOCK];   /* the two strongest spectral peaks */
    float peak_share[2][BLOCK]; /* and their share of the power */
};

/* One dimension of a state's diagonal Gaussians, which adds (linear + quadratic x) x to each.
 * Fetching them costs more than the arithmetic, so the two share a word: read as a float it is the
 * linear term, and its low half is the high half of the quadratic one. */
struct mixture_terms {
    uint32_t words[MIXTURE];
};

enum { SHIFT_DIMENSIONS = 3 * WIDEST, SHIFT_SCALE = 32 };

/* What moving one Gaussian's mean adds to its log-likelihood: bias + slope · x / SHIFT_SCALE. */
struct shift {
    int8_t slope[SHIFT_DIMENSIONS];
    float bias;
    uint16_t frames; /* that the move was learnt from, times SHIFT_SCALE */
    uint16_t gaussian;
};

struct gaussian {
    float weight, mean[SHIFT_DIMENSIONS], variance[SHIFT_DIMENSIONS];
};

/* What a speaker's frames say about one state's Gaussians. Zero is the initial value. */
struct link_evidence {
    _Alignas(4 * WIDEST) float frames[MIXTURE];
    float offsets[MIXTURE][SHIFT_DIMENSIONS]; /* sum of (x - mean), weighted by posterior */
};

enum {
    PANEL = 2 * WIDEST, /* outputs whose weights lie together */
    QUAD = 4,           /* inputs whose products one lane adds at once */
    DENSE_MAX_INPUTS = 6144,
    DENSE_LEVELS = 127, /* of an input: two products then fit 16 bits, as they must on AVX2 */
};

/* A fully connected layer: out = bias + in × weights × steps. `outputs` is a multiple of PANEL,
 * and `inputs` of WIDEST. */
struct dense {
    size_t inputs, outputs;
    const int8_t *weights; /* [outputs / PANEL][inputs / QUAD][PANEL][QUAD] */
    const float *bias, *steps;
    const float *totals; /* of each output's weights */
};

/* Units by time, then band, then channel. */
struct plane {
    float *units;
    size_t rows, bands, channels;
};

/* What a convolution sees about each place. Past the plane's edges it sees zeros. Its bands
 * hold a multiple of 8 units. */
struct window {
    size_t rows, bands, stride;
};

struct kernels {
    const char *name;
    /* Fills all of `out`, with mel cepstra. */
    void (*spectrum)(struct analysis *out, const struct analysis_tables *tables,
                     const int16_t samples[BLOCK_SAMPLES]);
    /* Overwrites the cepstra with those of linear prediction. */
    void (*prediction)(struct analysis *out, const struct analysis_tables *tables,
                       const int16_t samples[BLOCK_SAMPLES]);
    /* Returns a mixture's log-likelihood of x, and leaves each Gaussian's posterior. */
    float (*mixture)(float posteriors[MIXTURE], const float constants[MIXTURE],
                     const struct mixture_terms *terms, const float *x, size_t dimensions);
    /* The sum of what the shifts add, each weighted by its Gaussian's posterior. */
    float (*gain)(const float posteriors[MIXTURE], const struct shift *shifts, size_t count,
                  const float x[SHIFT_DIMENSIONS]);
    /* These two add `weight` times a frame, or the evidence that shifts were made from. */
    void (*observe)(struct link_evidence *evidence, const struct gaussian at[MIXTURE],
                    const float posteriors[MIXTURE], float weight, const float x[SHIFT_DIMENSIONS]);
    void (*recall)(struct link_evidence *evidence, const struct gaussian at[MIXTURE],
                   const struct shift *shifts, size_t count, float weight, float relevance);
    /* Makes the MAP shift of each Gaussian that has `least` frames, and returns how many. */
    size_t (*estimate)(struct shift *out, const struct gaussian at[MIXTURE],
                       const struct link_evidence *evidence, float least, float relevance);
    /* Applies a layer to `rows` inputs that start `stride` floats apart, and so may overlap. Each
     * row is first rounded to DENSE_LEVELS steps from its least value to its greatest. */
    void (*dense)(float *out, const struct dense *layer, const float *in, size_t stride,
                  size_t rows);
    /* Applies a layer to every window of a plane, which is rounded as a whole. `out` gives the
     * places. `codes` has room for a byte a unit, with a window's size added to rows and bands. */
    void (*convolve)(struct plane out, const struct dense *layer, struct plane in,
                     struct window window, uint8_t *codes);
    /* One step of Viterbi's search, with no branch: adds to now[s] the best of before[s],
     * before[s - 1] and before[s - 2] - skip_cost, and notes how far back that lay. `count` is a
     * multiple of WIDEST. */
    void (*step)(float *now, uint8_t *moves, const float *before, size_t count, float skip_cost);
};

/* The levels that this CPU runs, from the portable build at 0 upward, and NULL past the last. */
const struct kernels *kernels_level(size_t level);

/* The fastest level, or the one that the environment variable VIV_KERNELS names. */
const struct kernels *kernels_best(void);

#endif
