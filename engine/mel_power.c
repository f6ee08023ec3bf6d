/* Upsampling would only add empty bins: 200 points at 8 kHz have the 40 Hz spacing of the
 * reference's 400 at 16 kHz, and half their amplitude. The transform is a plain matrix, which the
 * window's symmetry halves. It costs a hundredth of the network that it feeds. */
#include "engine/mel_power.h"

#include <math.h>
#include <pthread.h>

enum { HALF = MEL_POWER_WINDOW / 2, BIN_HZ = 40, TOP_HZ = 8000 };

static float cosines[HALF][HALF], sines[HALF][HALF]; /* by distance from the centre, then bin */
static float triangles[HALF][MEL_POWER_BANDS];

/* The scale is linear up to 1 kHz, which is 15 mels, and then multiplies by 6.4 every 27. */
static double corner_hz(int corner)
{
    const double top = 15 + 27 * log(TOP_HZ / 1000.0) / log(6.4);
    const double mel = top * corner / (MEL_POWER_BANDS + 1);
    return mel < 15 ? 1000 * mel / 15 : 1000 * pow(6.4, (mel - 15) / 27);
}

static void fill_tables(void)
{
    for (int n = 0; n < HALF; n++) {
        /* The centre sample is met from both sides. */
        const double weight = (1 + cos(M_PI * n / HALF)) / 32768 / (n ? 1 : 2);
        for (int bin = 0; bin < HALF; bin++) {
            cosines[n][bin] = (float)(weight * cos(M_PI * n * bin / HALF));
            sines[n][bin] = (float)(weight * sin(M_PI * n * bin / HALF));
        }
    }
    for (int band = 0; band < MEL_POWER_BANDS; band++) {
        const double low = corner_hz(band), mid = corner_hz(band + 1), high = corner_hz(band + 2);
        for (int bin = 0; bin < HALF; bin++) {
            const double hz = bin * BIN_HZ;
            const double height = fmin((hz - low) / (mid - low), (high - hz) / (high - mid));
            triangles[bin][band] = (float)(fmax(0, height) * 2 / (high - low)); /* of area 1 */
        }
    }
}

void mel_power_compute(struct mel_power *out, const int16_t samples[MEL_POWER_WINDOW])
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    float real[HALF] = {0}, imaginary[HALF] = {0};
    for (int n = 0; n < HALF; n++) {
        const float after = samples[HALF + n], before = samples[HALF - n];
        for (int bin = 0; bin < HALF; bin++) {
            real[bin] += (after + before) * cosines[n][bin];
            imaginary[bin] += (after - before) * sines[n][bin];
        }
    }
    struct mel_power sum = {0};
    for (int bin = 0; bin < HALF; bin++) {
        const float power = real[bin] * real[bin] + imaginary[bin] * imaginary[bin];
        for (int band = 0; band < MEL_POWER_BANDS; band++)
            sum.at[band] += power * triangles[bin][band];
    }
    *out = sum;
}
