/* Short-time analysis with one frame in each lane, so that the code reads as scalar code and no
 * step shuffles. That is why the FFT is ours: a library's takes one frame at a time. */
#include "engine/lanes.h"

enum { HOPS = BLOCK + WINDOW / HOP - 1, LOBE = 2 /* bins each side of a peak under Hamming */ };

/* About the power of G.711's smallest step. Digital silence then looks like a quiet line. */
static const float power_floor = 2e-10F;

/* Pre-emphasised samples, a column for each hop: a row holds one sample of consecutive frames. */
struct columns {
    float at[HOP][(HOPS + 3) / 4 * 4];
};

struct complex {
    lanes re, im;
};

/* Four samples of four hops at a time. */
static void transpose(struct columns *out, const int16_t *samples)
{
    typedef float four __attribute__((vector_size(4 * sizeof(float))));
    float emphasised[sizeof *out->at / sizeof(float) * HOP] = {0};
    for (size_t n = 0; n < (size_t)HOPS * HOP; n++)
        emphasised[n] = (float)samples[n + 1] - 0.97F * (float)samples[n];
    for (size_t hop = 0; hop < HOPS; hop += 4) {
        for (size_t n = 0; n < HOP; n += 4) {
            four rows[4];
            UNROLLED
            for (size_t i = 0; i < 4; i++)
                memcpy(&rows[i], &emphasised[(hop + i) * HOP + n], sizeof *rows);
            const four a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
            const four b = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
            const four c = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
            const four d = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
            const four columns[] = {__builtin_shufflevector(a, b, 0, 1, 4, 5),
                                    __builtin_shufflevector(a, b, 2, 3, 6, 7),
                                    __builtin_shufflevector(c, d, 0, 1, 4, 5),
                                    __builtin_shufflevector(c, d, 2, 3, 6, 7)};
            UNROLLED
            for (size_t i = 0; i < 4; i++)
                memcpy(&out->at[n + i][hop], &columns[i], sizeof *columns);
        }
    }
}

static void apply_window(lanes *frame, const struct analysis_tables *tables,
                         const struct columns *columns, size_t first)
{
    for (size_t hop = 0; hop < WINDOW / HOP; hop++)
        for (size_t n = 0; n < HOP; n++)
            frame[hop * HOP + n] =
                lanes_load(&columns->at[n][first + hop]) * tables->window[hop * HOP + n];
}

/* Multiplies by exp(-2πik / FFT_SIZE). */
static inline struct complex twiddle(struct complex z, const struct analysis_tables *tables,
                                     size_t k)
{
    const float c = tables->cosine[k], s = tables->sine[k];
    return (struct complex){z.re * c + z.im * s, z.im * c - z.re * s};
}

static inline void butterfly(struct complex *a, struct complex *b,
                             const struct analysis_tables *tables, size_t k)
{
    const struct complex difference = {a->re - b->re, a->im - b->im};
    *a = (struct complex){a->re + b->re, a->im + b->im};
    *b = twiddle(difference, tables, k);
}

/* Decimation in frequency, two stages to a pass over memory. The result is in bit-reversed order.
 */
static void fft(struct complex z[BINS], const struct analysis_tables *tables)
{
    for (size_t quarter = BINS / 4; quarter > 1; quarter /= 4) {
        const size_t step = FFT_SIZE / (4 * quarter);
        for (size_t j = 0; j < quarter; j++) {
            for (struct complex *p = z + j; p < z + BINS; p += 4 * quarter) {
                struct complex a = p[0], b = p[quarter], c = p[2 * quarter], d = p[3 * quarter];
                butterfly(&a, &c, tables, j * step);
                butterfly(&b, &d, tables, (j + quarter) * step);
                butterfly(&a, &b, tables, 2 * j * step);
                butterfly(&c, &d, tables, 2 * j * step);
                p[0] = a, p[quarter] = b, p[2 * quarter] = c, p[3 * quarter] = d;
            }
        }
    }
    for (size_t j = 0; j < BINS; j += 2)
        butterfly(&z[j], &z[j + 1], tables, 0);
}

/* Even and odd samples went in as real and imaginary parts. This parts their spectra again. */
static void power_spectrum(lanes power[BINS], const struct complex z[BINS],
                           const struct analysis_tables *tables)
{
    power[0] = lanes_of(0);
    for (size_t k = 1; k <= BINS / 2; k++) {
        const struct complex a = z[tables->reversed[k]], b = z[tables->reversed[BINS - k]];
        const struct complex even = {a.re + b.re, a.im - b.im};
        const struct complex odd = twiddle((struct complex){a.im + b.im, b.re - a.re}, tables, k);
        const struct complex low = {even.re + odd.re, even.im + odd.im};
        const struct complex high = {even.re - odd.re, even.im - odd.im};
        power[k] = low.re * low.re + low.im * low.im;
        power[BINS - k] = high.re * high.re + high.im * high.im;
    }
}

static void mel_cepstra(struct analysis *out, size_t first, const lanes power[BINS],
                        const struct analysis_tables *tables)
{
    lanes risen = {0};
    for (size_t corner = 0; corner <= BANDS; corner++) {
        lanes all = {0}, rising = {0};
        for (size_t k = tables->edge[corner]; k < tables->edge[corner + 1]; k++) {
            all += power[k];
            rising += power[k] * tables->rise[k];
        }
        if (corner > 0)
            lanes_store(&out->bands[corner - 1][first],
                        lanes_log(risen + lanes_max(all - rising, lanes_of(0)) + power_floor));
        risen = rising;
    }
    for (size_t c = 0; c < MAX_CEPSTRA; c += 8) {
        lanes sums[8] = {0};
        for (size_t band = 0; band < BANDS; band++) {
            UNROLLED
            for (size_t i = 0; i < 8; i++)
                sums[i] += lanes_load(&out->bands[band][first]) * tables->dct[c + i][band];
        }
        UNROLLED
        for (size_t i = 0; i < 8; i++)
            lanes_store(&out->cepstra[c + i][first], sums[i]);
    }
}

/* Finds the level and the two strongest peaks, by which tones are told from speech. */
static void level_and_peaks(struct analysis *out, size_t first, lanes power[BINS],
                            const struct analysis_tables *tables)
{
    lanes total = lanes_of(BANDS * power_floor), lobes[BINS], taken = lanes_of(-BINS);
    for (size_t k = 0; k < BINS; k++) {
        power[k] *= tables->deemphasis[k];
        total += power[k];
    }
    lanes_store(&out->level[first], lanes_log(total));

    /* Positive floats sort as integers, so the bin can ride in the seven lowest bits. */
    for (int k = LOBE; k < BINS - LOBE; k++) {
        const lanes sum = power[k - 2] + power[k - 1] + power[k] + power[k + 1] + power[k + 2];
        lobes[k] = (lanes)(((lane_bits)(sum + power_floor) & -BINS) | k);
    }
    for (size_t peak = 0; peak < 2; peak++) {
        lanes best = {0};
        for (int k = LOBE; k < BINS - LOBE; k++) {
            const lanes distance = taken - (float)k;
            const lane_bits apart = distance * distance > 4 * LOBE * LOBE;
            best = lanes_max(best, (lanes)((lane_bits)lobes[k] & apart));
        }
        taken = __builtin_convertvector((lane_bits)best & (BINS - 1), lanes);
        lanes_store(&out->peak_bin[peak][first], taken);
        lanes_store(&out->peak_share[peak][first], best / total);
    }
}

void LEVELLED(kernel_spectrum)(struct analysis *out, const struct analysis_tables *tables,
                               const int16_t samples[BLOCK_SAMPLES])
{
    struct columns columns;
    transpose(&columns, samples);
    for (size_t first = 0; first < BLOCK; first += LANES) {
        union {
            lanes real[FFT_SIZE];
            struct complex pairs[BINS];
        } frame;
        lanes power[BINS];
        apply_window(frame.real, tables, &columns, first);
        memset(frame.real + WINDOW, 0, (FFT_SIZE - WINDOW) * sizeof(lanes));
        fft(frame.pairs, tables);
        power_spectrum(power, frame.pairs, tables);
        mel_cepstra(out, first, power, tables);
        level_and_peaks(out, first, power, tables);
    }
}

/* Levinson and Durbin's recursion. x[n] is predicted by the sum of a[k] x[n - k]. */
static void predictor(lanes a[LPC_ORDER + 1], const lanes r[LPC_ORDER + 1])
{
    /* A trace of white noise keeps pure tones and silence well conditioned. */
    lanes error = r[0] * 1.0001F + power_floor;
    for (size_t order = 1; order <= LPC_ORDER; order++) {
        lanes before[LPC_ORDER + 1], reflection = r[order];
        memcpy(before, a, sizeof before);
        for (size_t k = 1; k < order; k++)
            reflection -= before[k] * r[order - k];
        reflection /= error;
        for (size_t k = 1; k < order; k++)
            a[k] -= reflection * before[order - k];
        a[order] = reflection;
        error *= 1 - reflection * reflection;
    }
}

void LEVELLED(kernel_prediction)(struct analysis *out, const struct analysis_tables *tables,
                                 const int16_t samples[BLOCK_SAMPLES])
{
    struct columns columns;
    transpose(&columns, samples);
    memset(out->cepstra, 0, sizeof out->cepstra);
    for (size_t first = 0; first < BLOCK; first += LANES) {
        lanes frame[WINDOW + LPC_ORDER] = {0}, r[LPC_ORDER + 1] = {0};
        lanes a[LPC_CEPSTRA + 1] = {0}, c[LPC_CEPSTRA + 1];
        apply_window(frame, tables, &columns, first);
        for (size_t n = 0; n < WINDOW; n++) {
            UNROLLED
            for (size_t lag = 0; lag <= LPC_ORDER; lag++)
                r[lag] += frame[n] * frame[n + lag];
        }
        predictor(a, r);
        for (size_t n = 1; n <= LPC_CEPSTRA; n++) {
            c[n] = a[n];
            for (size_t k = 1; k < n; k++)
                c[n] += c[k] * a[n - k] * ((float)k / (float)n);
            lanes_store(&out->cepstra[n - 1][first], c[n]);
        }
    }
}
