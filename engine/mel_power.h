/* The front end of the GE2E voice encoders, such as Resemblyzer's: the power, not its logarithm, in
 * 40 bands of Slaney's mel scale up to 8 kHz, under a 25 ms Hann window. The values are those of
 * the same sound sampled at 16 kHz, so the bands above 4 kHz are zero. Any thread may call. */
#ifndef ENGINE_MEL_POWER_H
#define ENGINE_MEL_POWER_H

#include <stdint.h>

#define MEL_POWER_NAME "mel-power-40" /* in a model's metadata */

enum { MEL_POWER_WINDOW = 200, MEL_POWER_BANDS = 40 };

struct mel_power {
    float at[MEL_POWER_BANDS];
};

void mel_power_compute(struct mel_power *out, const int16_t samples[MEL_POWER_WINDOW]);

#endif
