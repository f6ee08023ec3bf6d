/* Every kernel at every level that this CPU runs, against the portable build and against plain
 * double-precision arithmetic. */
#include "base/random.h"
#include "engine/state.h"
#include "tests/testing.h"

#include <complex.h>
#include <math.h>

#define assert_near(a, b, tolerance)                                                               \
    do {                                                                                           \
        if (!(fabs((double)(a) - (double)(b)) <= (tolerance)))                                     \
            fail_msg("%s: %s is %g, not %g", kernels->name, #a, (double)(a), (double)(b));         \
    } while (0)

static float between(uint64_t *seed, double low, double high)
{
    return (float)(low + (high - low) * random_share(seed));
}

/* Noise through a resonance, with a loud tone at bin 32 and a softer one at bin 80. */
static void make_block(int16_t samples[BLOCK_SAMPLES], uint64_t seed)
{
    double before = 0, earlier = 0;
    for (size_t n = 0; n < BLOCK_SAMPLES; n++) {
        const double now = between(&seed, -300, 300) + 1.2 * before - 0.7 * earlier;
        const double turn = 2 * M_PI * (double)n / FFT_SIZE;
        samples[n] = (int16_t)(now + 4000 * sin(32 * turn) + 2000 * sin(80 * turn));
        earlier = before;
        before = now;
    }
}

/* Pre-emphasised, under a Hamming window, and scaled for the bins to add up to the mean square. */
static void plain_frame(double out[WINDOW], const int16_t *samples)
{
    double energy = 0;
    for (size_t n = 0; n < WINDOW; n++) {
        const double weight = 0.54 - 0.46 * cos(2 * M_PI * (double)n / (WINDOW - 1));
        out[n] = weight * (samples[n + 1] - 0.97 * samples[n]) / 32768;
        energy += weight * weight;
    }
    for (size_t n = 0; n < WINDOW; n++)
        out[n] /= sqrt(energy * BINS);
}

static double mel_corner(double hz)
{
    return (BANDS + 1) * log((700 + hz) / (700 + 100)) / log((700.0 + 3800) / (700 + 100));
}

static void plain_bands(double out[BANDS], const double frame[WINDOW])
{
    memset(out, 0, BANDS * sizeof *out);
    for (size_t k = 1; k < BINS; k++) {
        double complex sum = 0;
        for (size_t n = 0; n < WINDOW; n++)
            sum += frame[n] * cexp(-2 * M_PI * I * (double)(k * n) / FFT_SIZE);
        const double corner = mel_corner((double)k * SAMPLE_RATE / FFT_SIZE);
        for (size_t band = 0; band < BANDS; band++)
            out[band] += fmax(0, 1 - fabs(corner - (double)(band + 1))) * cabs(sum) * cabs(sum);
    }
    for (size_t band = 0; band < BANDS; band++)
        out[band] = log(out[band] + 2e-10);
}

static double plain_cepstrum(const double bands[BANDS], size_t c)
{
    double sum = 0;
    for (size_t band = 0; band < BANDS; band++)
        sum += bands[band] * cos(M_PI * (double)c * ((double)band + 0.5) / BANDS);
    return sum * sqrt((c ? 2 : 0.25) / BANDS);
}

static void spectrum_is_the_dft(void **state)
{
    (void)state;
    const struct kernels *kernels;
    int16_t samples[BLOCK_SAMPLES];
    struct analysis portable, got;
    make_block(samples, 1);
    kernels_level(0)->spectrum(&portable, frontend_tables(), samples);
    for (size_t t = 0; t < BLOCK; t++) {
        double frame[WINDOW], bands[BANDS];
        plain_frame(frame, samples + t * HOP);
        plain_bands(bands, frame);
        for (size_t level = 0; (kernels = kernels_level(level)); level++) {
            kernels->spectrum(&got, frontend_tables(), samples);
            for (size_t band = 0; band < BANDS; band++) {
                assert_near(got.bands[band][t], bands[band], 5e-3);
                assert_near(got.bands[band][t], portable.bands[band][t], 2e-3);
            }
            for (size_t c = 0; c < MAX_CEPSTRA; c++) {
                assert_near(got.cepstra[c][t], plain_cepstrum(bands, c), 5e-3);
                assert_near(got.cepstra[c][t], portable.cepstra[c][t], 2e-3);
            }
            /* The two tones have 4 and 1 fifths of the power, but for the noise. */
            assert_near(got.level[t], log((4000.0 * 4000 + 2000 * 2000) / 2 / 32768 / 32768), 0.15);
            assert_near(got.level[t], portable.level[t], 1e-4);
            assert_near(got.peak_bin[0][t], 32, 1);
            assert_near(got.peak_bin[1][t], 80, 1);
            assert_near(got.peak_share[0][t], 0.8, 0.05);
            assert_near(got.peak_share[1][t], 0.2, 0.05);
        }
    }
}

/* Solves the normal equations by elimination, and takes cepstra from the predictor's spectrum, so
 * that neither of the kernel's recursions is repeated here. */
static void plain_prediction(double out[LPC_CEPSTRA], const double frame[WINDOW])
{
    enum { POINTS = 2048 };
    double r[LPC_ORDER + 1] = {0}, m[LPC_ORDER][LPC_ORDER + 1];
    for (size_t lag = 0; lag <= LPC_ORDER; lag++)
        for (size_t n = lag; n < WINDOW; n++)
            r[lag] += frame[n] * frame[n - lag];
    r[0] *= 1.0001;
    for (int i = 0; i < LPC_ORDER; i++)
        for (int j = 0; j <= LPC_ORDER; j++)
            m[i][j] = r[j < LPC_ORDER ? abs(i - j) : i + 1];
    for (int pivot = 0; pivot < LPC_ORDER; pivot++)
        for (int i = 0; i < LPC_ORDER; i++)
            for (int j = LPC_ORDER; i != pivot && j >= pivot; j--)
                m[i][j] -= m[pivot][j] * m[i][pivot] / m[pivot][pivot];
    memset(out, 0, LPC_CEPSTRA * sizeof *out);
    for (int point = 0; point < POINTS; point++) {
        const double angle = 2 * M_PI * point / POINTS;
        double complex inverse = 1;
        for (int k = 0; k < LPC_ORDER; k++)
            inverse -= m[k][LPC_ORDER] / m[k][k] * cexp(-I * angle * (k + 1));
        for (int c = 0; c < LPC_CEPSTRA; c++)
            out[c] -= 2 * log(cabs(inverse)) * cos(angle * (c + 1)) / POINTS;
    }
}

static void prediction_solves_the_normal_equations(void **state)
{
    (void)state;
    const struct kernels *kernels;
    int16_t samples[BLOCK_SAMPLES];
    struct analysis portable, got;
    make_block(samples, 2);
    kernels_level(0)->prediction(&portable, frontend_tables(), samples);
    for (size_t t = 0; t < BLOCK; t++) {
        double frame[WINDOW], cepstra[LPC_CEPSTRA];
        plain_frame(frame, samples + t * HOP);
        plain_prediction(cepstra, frame);
        for (size_t level = 0; (kernels = kernels_level(level)); level++) {
            kernels->prediction(&got, frontend_tables(), samples);
            for (size_t c = 0; c < LPC_CEPSTRA; c++) {
                assert_near(got.cepstra[c][t], cepstra[c], 5e-3);
                assert_near(got.cepstra[c][t], portable.cepstra[c][t], 2e-3);
            }
        }
    }
}

static void silence_and_full_scale_stay_in_range(void **state)
{
    (void)state;
    const struct kernels *kernels;
    for (int pattern = 0; pattern < 3; pattern++) {
        int16_t samples[BLOCK_SAMPLES];
        for (size_t n = 0; n < BLOCK_SAMPLES; n++)
            samples[n] = (int16_t)(!pattern ? 0 : pattern == 1 || n % 2 ? INT16_MIN : INT16_MAX);
        for (size_t level = 0; (kernels = kernels_level(level)); level++) {
            struct analysis got;
            for (int lpc = 0; lpc < 2; lpc++) {
                (lpc ? kernels->prediction : kernels->spectrum)(&got, frontend_tables(), samples);
                for (size_t c = 0; c < MAX_CEPSTRA; c++)
                    assert_near(got.cepstra[c][BLOCK - 1], 0, (double)INT16_MAX / LOG_SCALE);
            }
        }
    }
}

static double plain_mixture(double posteriors[MIXTURE], const struct gaussians *gaussians,
                            const float *x, size_t dimensions)
{
    double sum = 0;
    for (size_t k = 0; k < MIXTURE; k++) {
        const struct gaussian *g = &gaussians->at[k];
        posteriors[k] = g->weight;
        for (size_t d = 0; d < dimensions; d++)
            posteriors[k] *= exp(-pow(x[d] - g->mean[d], 2) / (2 * g->variance[d])) /
                             sqrt(2 * M_PI * g->variance[d]);
        sum += posteriors[k];
    }
    for (size_t k = 0; k < MIXTURE; k++)
        posteriors[k] /= sum;
    return log(sum);
}

/* A compiled state keeps 8 bits of each term, which the tolerances against the plain sum allow. */
static void mixture_is_the_sum_of_its_gaussians(void **state)
{
    (void)state;
    const struct kernels *kernels;
    for (uint64_t round = 0, seed = 3; round < 50; round++) {
        const size_t dimensions = features_dimensions(round % 2 ? CEPSTRA_LPC : CEPSTRA_MEL);
        const size_t live = 1 + round % MIXTURE;
        struct gaussians gaussians;
        float x[MAX_FEATURES], portable[MIXTURE], posteriors[MIXTURE];
        for (size_t d = 0; d < MAX_FEATURES; d++) {
            x[d] = between(&seed, -1.5, 1.5);
            for (size_t k = 0; k < MIXTURE; k++) {
                gaussians.at[k].weight = k < live ? 1 / (float)live : 0;
                gaussians.at[k].mean[d] = between(&seed, -0.5, 0.5);
                gaussians.at[k].variance[d] = between(&seed, 0.4, 1.2);
            }
        }
        struct state s;
        double plain[MIXTURE];
        state_compile(&s, &gaussians, dimensions);
        const double exact = plain_mixture(plain, &gaussians, x, dimensions);
        const float first =
            kernels_level(0)->mixture(portable, s.constants, s.terms, x, dimensions);
        for (size_t level = 0; (kernels = kernels_level(level)); level++) {
            const float score = kernels->mixture(posteriors, s.constants, s.terms, x, dimensions);
            assert_near(score, exact, 0.15);
            assert_near(score, first, 1e-3);
            for (size_t k = 0; k < MIXTURE; k++) {
                assert_near(posteriors[k], plain[k], 0.03);
                assert_near(posteriors[k], portable[k], 1e-3);
            }
        }
    }
}

static void gain_weighs_each_shift(void **state)
{
    (void)state;
    const struct kernels *kernels;
    uint64_t seed = 4;
    struct shift shifts[MIXTURE];
    float posteriors[MIXTURE], x[SHIFT_DIMENSIONS];
    for (size_t d = 0; d < SHIFT_DIMENSIONS; d++)
        x[d] = between(&seed, -2, 2);
    double exact = 0;
    for (size_t count = 0; count < MIXTURE; count++) {
        const float portable = kernels_level(0)->gain(posteriors, shifts, count, x);
        for (size_t level = 0; (kernels = kernels_level(level)); level++) {
            assert_near(kernels->gain(posteriors, shifts, count, x), exact, 1e-3);
            assert_near(kernels->gain(posteriors, shifts, count, x), portable, 1e-3);
        }
        struct shift *shift = &shifts[count];
        *shift = (struct shift){.bias = between(&seed, -3, 3), .gaussian = count * 7 % MIXTURE};
        const double share = posteriors[shift->gaussian] = between(&seed, 0, 0.3);
        exact += share * shift->bias;
        for (size_t d = 0; d < SHIFT_DIMENSIONS; d++) {
            shift->slope[d] = (int8_t)between(&seed, -128, 128);
            exact += share * shift->slope[d] * x[d] / SHIFT_SCALE;
        }
    }
}

/* A frame, and then the recall of what it taught, must each give the shifts of plain MAP. */
static void adaptation_moves_means_by_their_evidence(void **state)
{
    (void)state;
    const float weight = 8, relevance = 4, least = 0.4F;
    const struct kernels *kernels;
    struct gaussian at[MIXTURE];
    float posteriors[MIXTURE], x[SHIFT_DIMENSIONS];
    uint64_t seed = 7;
    for (size_t d = 0; d < SHIFT_DIMENSIONS; d++) {
        x[d] = between(&seed, -2, 2);
        for (size_t k = 0; k < MIXTURE; k++) {
            at[k].mean[d] = between(&seed, -2, 2);
            at[k].variance[d] = between(&seed, 0.1F, 1);
            posteriors[k] = k % 2 ? (float)k / 32 : 0.01F;
        }
    }
    for (size_t level = 0; (kernels = kernels_level(level)); level++) {
        struct link_evidence seen = {0}, recalled = {0};
        struct shift shifts[MIXTURE], again[MIXTURE];
        kernels->observe(&seen, at, posteriors, weight, x);
        const size_t count = kernels->estimate(shifts, at, &seen, least, relevance);
        assert_int_equal(count, MIXTURE / 2 - 1);
        for (size_t i = 0, k = 3; i < count; i++, k += 2) {
            const double frames = weight * posteriors[k];
            double bias = 0;
            for (size_t d = 0; d < SHIFT_DIMENSIONS; d++) {
                const double move = frames * (x[d] - at[k].mean[d]) / (frames + relevance);
                const double slope = (double)shifts[i].slope[d] / SHIFT_SCALE;
                const double exact = SHIFT_SCALE * move / at[k].variance[d];
                assert_near(shifts[i].slope[d], fmax(-127, fmin(exact, 127)), 0.501);
                bias -= slope * (at[k].mean[d] + slope * at[k].variance[d] / 2);
            }
            assert_int_equal(shifts[i].gaussian, k);
            assert_near(shifts[i].frames, SHIFT_SCALE * frames, 0.5);
            assert_near(shifts[i].bias, bias, 1e-3);
        }
        kernels->recall(&recalled, at, shifts, count, 1, relevance);
        assert_int_equal(kernels->estimate(again, at, &recalled, least, relevance), count);
        assert_memory_equal(again, shifts, count * sizeof *shifts);
    }
}

/* Every number of rows up to two of the tallest tiles, from inputs that overlap. Each row holds the
 * ends of its range, and the first outputs have the extreme weights, at which a sum might clip. */
static void dense_is_a_matrix_product(void **state)
{
    (void)state;
    enum { INPUTS = 3 * WIDEST, OUTPUTS = 3 * PANEL, ROWS = 26, STRIDE = 11 };
    static int8_t weights[OUTPUTS / PANEL][INPUTS / QUAD][PANEL][QUAD], plain[OUTPUTS][INPUTS];
    static float bias[OUTPUTS], steps[OUTPUTS], totals[OUTPUTS], out[ROWS + 1][OUTPUTS];
    const float low = -3, level = 0.0625F;
    const struct kernels *kernels;
    float in[ROWS * STRIDE + INPUTS], rounded[COUNT(in)];
    uint64_t seed = 5;
    for (size_t i = 0; i < COUNT(in); i++) {
        const size_t place = i % WIDEST;
        const float code = floorf(between(&seed, 1, DENSE_LEVELS));
        rounded[i] = low + level * (place == 0 ? 0 : place < 4 ? DENSE_LEVELS : code);
        in[i] = rounded[i] + (place < 4 ? 0 : level * between(&seed, -0.45F, 0.45F));
    }
    for (size_t o = 0; o < OUTPUTS; o++) {
        bias[o] = between(&seed, -1, 1);
        steps[o] = between(&seed, 0.001F, 0.01F);
        for (size_t i = 0; i < INPUTS; i++) {
            plain[o][i] = (int8_t)(o == 0 ? -128 : o == 1 ? 127 : between(&seed, -128, 127));
            weights[o / PANEL][i / QUAD][o % PANEL][i % QUAD] = plain[o][i];
            totals[o] += plain[o][i];
        }
    }
    const struct dense layer = {INPUTS, OUTPUTS, (int8_t *)weights, bias, steps, totals};
    for (size_t cpu = 0; (kernels = kernels_level(cpu)); cpu++) {
        for (size_t rows = 1; rows <= ROWS; rows++) {
            memset(out, 0, sizeof out);
            kernels->dense((float *)out, &layer, in, STRIDE, rows);
            for (size_t n = 0; n < rows * OUTPUTS; n++) {
                const size_t row = n / OUTPUTS, o = n % OUTPUTS;
                double exact = bias[o];
                for (size_t i = 0; i < INPUTS; i++)
                    exact += (double)rounded[row * STRIDE + i] * plain[o][i] * steps[o];
                assert_near(out[row][o], exact, 1e-4);
                assert_near(out[rows][o], 0, 0);
            }
        }
        kernels->dense(out[0], &layer, (float[INPUTS]){0}, 0, 1);
        assert_memory_equal(out[0], bias, sizeof bias);
    }
}

static void a_step_takes_the_best_of_three(void **state)
{
    (void)state;
    enum { SLOTS = 5 * WIDEST };
    const struct kernels *kernels;
    float before[2 + SLOTS];
    uint64_t seed = 6;
    for (size_t s = 0; s < COUNT(before); s++)
        before[s] = between(&seed, -4, 0);
    for (size_t level = 0; (kernels = kernels_level(level)); level++) {
        float now[SLOTS];
        uint8_t moves[SLOTS];
        for (size_t s = 0; s < SLOTS; s++)
            now[s] = (float)s;
        kernels->step(now, moves, before + 2, SLOTS, 1);
        for (size_t s = 0; s < SLOTS; s++) {
            const float ways[] = {before[s + 2], before[s + 1], before[s] - 1};
            const float best = fmaxf(ways[0], fmaxf(ways[1], ways[2]));
            assert_in_range(moves[s], 0, 2);
            assert_near(ways[moves[s]], best, 0);
            assert_near(now[s], (float)s + best, 1e-5);
        }
    }
}

static void the_environment_picks_a_level(void **state)
{
    (void)state;
    const struct kernels *kernels, *fastest = NULL;
    for (size_t level = 0; (kernels = kernels_level(level)); level++) {
        print_message("this CPU runs %s\n", kernels->name);
        setenv("VIV_KERNELS", kernels->name, 1);
        assert_ptr_equal(kernels_best(), fastest = kernels);
    }
    unsetenv("VIV_KERNELS");
    assert_ptr_equal(kernels_best(), fastest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spectrum_is_the_dft),
        cmocka_unit_test(prediction_solves_the_normal_equations),
        cmocka_unit_test(silence_and_full_scale_stay_in_range),
        cmocka_unit_test(mixture_is_the_sum_of_its_gaussians),
        cmocka_unit_test(gain_weighs_each_shift),
        cmocka_unit_test(adaptation_moves_means_by_their_evidence),
        cmocka_unit_test(dense_is_a_matrix_product),
        cmocka_unit_test(a_step_takes_the_best_of_three),
        cmocka_unit_test(the_environment_picks_a_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
