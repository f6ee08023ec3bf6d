/* The input is a fusion file if it starts with "{", and else a calibration file. One that loads
 * must give scores that an outcome can hold. */
#include "call/calibration.h"
#include "engine/fusion.h"
#include "tests/fuzz/fuzz.h"

#include <float.h>
#include <math.h>

#define FUSION(kernel, parameter)                                                                  \
    "{\"kernel\":\"" kernel "\",\"parameter\":" parameter ",\"voice\":[-9,7],\"words\":[-8,9],"    \
    "\"bias\":-5,\"scale\":2,\"offset\":0,\"supports\":[[1,0.5,0.25],[-1,0,1]]}"

static const double evidences[] = {-100, -1, 0, 3, 100};

void fuzz_start(void)
{
    plant_file(SOURCE_MODELS "/default/calibration");
    plant_file(SOURCE_MODELS "/resemblyzer/calibration.free");
    plant_file(SOURCE_MODELS "/default/fusion");
    PLANT(FUSION("polynomial", "3"));
    PLANT(FUSION("rbf", "0.5"));
    plant_words("e38|e308|e-320|999999|-|0,5|0x1p9|nan|inf|weight = |\r\n|\xef\xbb\xbf|\xc2\xa0|#");
}

static bool fits(double score)
{
    return fabs(score) < FLT_MAX;
}

static void try_calibration(const char *path)
{
    struct calibration calibration;
    struct error err = {0};
    if (!explained(calibration_load(&calibration, path, &err), &err))
        return;
    const double lax = calibration_threshold(&calibration, 0.1);
    const double strict = calibration_threshold(&calibration, 1e-9);
    require(fits(lax) && fits(strict) && strict >= lax);
    for (size_t i = 0; i < COUNT(evidences); i++)
        require(fits(calibration_score(&calibration, evidences[i] + calibration.weight)));
}

static void try_fusion(const char *path)
{
    struct fusion fusion;
    struct error err = {0};
    if (explained(fusion_load(&fusion, path, &err), &err))
        for (size_t voice = 0; voice < COUNT(evidences); voice++)
            for (size_t words = 0; words < COUNT(evidences); words++)
                require(fits(fusion_score(&fusion, evidences[voice], evidences[words], 0.5)));
    fusion_free(&fusion);
}

void fuzz_one(struct bytes input)
{
    (input.size && input.data[0] == '{' ? try_fusion : try_calibration)(write_file("input", input));
}
