#include "call/joint.h"

#include <math.h>
#include <stdlib.h>

static double deviation(const float *values, size_t count)
{
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        squares += (double)values[i] * values[i];
    }
    return sqrt((squares - sum * sum / (double)count) / (double)count);
}

static void join(float *out, struct opinions opinions, double weight)
{
    for (size_t i = 0; i < opinions.count; i++)
        out[i] = (float)(opinions.first[i] + weight * opinions.likeness[i]);
}

/* The weights that it tries give the second tier from a sixteenth to 16 times the first's say. */
bool joint_fit(struct calibration *out, struct opinions targets, struct opinions impostors,
               struct error *err)
{
    enum { STEPS_AN_OCTAVE = 4, STEPS = 4 * STEPS_AN_OCTAVE };
    float *joined = calloc(targets.count + impostors.count + 1, sizeof *joined);
    if (!joined)
        return FAIL_MEMORY(err);
    float *others = joined + targets.count;
    const double even = deviation(impostors.first, impostors.count) /
                        deviation(impostors.likeness, impostors.count);
    double least = INFINITY;
    for (int step = -STEPS; step <= STEPS; step++) {
        const double weight = even * exp2((double)step / STEPS_AN_OCTAVE);
        struct calibration fit;
        join(joined, targets, weight);
        join(others, impostors, weight);
        if (!calibration_fit(&fit, joined, targets.count, others, impostors.count, err))
            continue;
        const double loss = calibration_loss(&fit, joined, targets.count, others, impostors.count);
        if (loss < least) {
            least = loss;
            *out = fit;
            out->weight = weight;
        }
    }
    free(joined);
    return least < INFINITY;
}
