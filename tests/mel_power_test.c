#include "engine/mel_power.h"
#include "tests/testing.h"

#include <math.h>

/* A buzz of 32 slightly uneven harmonics, the last at 3.55 kHz. */
static double buzz(double seconds)
{
    double sum = 0;
    for (int k = 1; k <= 32; k++)
        sum += 0.2 / k * sin(2 * M_PI * (111 * k + k * k % 7) * seconds + k);
    return sum;
}

/* Resemblyzer's features are librosa's melspectrogram(sr=16000, n_fft=400, hop_length=160,
 * n_mels=40). This is what librosa 0.11.0 gives for the buzz at 16 kHz, in the frame at 50 ms. */
static const float reference[MEL_POWER_BANDS] = {
    3.9904e+00F, 4.3014e+00F, 1.5595e+00F, 7.3337e-01F, 5.4019e-01F, 4.0904e-01F, 2.1092e-01F,
    1.9566e-01F, 1.6733e-01F, 1.0912e-01F, 1.0219e-01F, 9.9879e-02F, 6.1177e-02F, 6.1206e-02F,
    5.7666e-02F, 4.7226e-02F, 3.7676e-02F, 3.3626e-02F, 2.9200e-02F, 2.4775e-02F, 2.1632e-02F,
    1.8887e-02F, 1.5402e-02F, 1.4028e-02F, 1.1315e-02F, 1.0279e-02F, 8.6294e-03F, 7.3966e-03F,
    6.3774e-03F, 4.8482e-03F, 6.2522e-04F, 4.2983e-10F, 7.4528e-12F, 6.8761e-13F, 1.2846e-13F,
    3.7008e-14F, 1.3896e-14F, 5.7343e-15F, 2.1736e-15F, 5.5570e-16F};

static void matches_the_reference_features(void **state)
{
    (void)state;
    int16_t samples[MEL_POWER_WINDOW];
    for (int n = 0; n < MEL_POWER_WINDOW; n++)
        samples[n] =
            (int16_t)lround(32768 * buzz(0.05 + (n - MEL_POWER_WINDOW / 2.0) / SAMPLE_RATE));
    struct mel_power found;
    mel_power_compute(&found, samples);
    for (size_t band = 0; band < MEL_POWER_BANDS; band++)
        if (!(fabsf(found.at[band] - reference[band]) < 1e-3F * reference[band] + 1e-8F))
            fail_msg("band %zu is %g, not %g", band, found.at[band], reference[band]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(matches_the_reference_features)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
