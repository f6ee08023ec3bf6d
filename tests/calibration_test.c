#include "base/probit.h"
#include "base/random.h"
#include "call/policy.h"
#include "tests/scratch.h"

#include <math.h>

enum { TARGETS = 2000, IMPOSTORS = 10000 };
static float targets[TARGETS], impostors[IMPOSTORS];

static void draw_normal(float *values, size_t count, double mean, uint64_t seed)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(mean + probit(random_share(&seed)));
}

static double share_above(double x)
{
    return erfc(x * M_SQRT1_2) / 2;
}

static void probit_inverts_the_normal(void **state)
{
    (void)state;
    static const double shares[] = {1e-12, 1e-4, 0.025, 0.3, 0.5, 0.9, 0.9999};
    for (size_t i = 0; i < COUNT(shares); i++)
        assert_true(fabs(share_above(-probit(shares[i])) / shares[i] - 1) < 1e-9);
}

/* For unit normals at 0 and 3, the log-likelihood ratio is 3x - 4.5, whatever their numbers. */
static void the_fit_is_the_true_likelihood_ratio(void **state)
{
    (void)state;
    draw_normal(targets, TARGETS, 3, 1);
    draw_normal(impostors, IMPOSTORS, 0, 2);
    struct error err;
    struct calibration fit;
    assert_ok(calibration_fit(&fit, targets, TARGETS, impostors, IMPOSTORS, &err));
    assert_float_equal(fit.scale, 3, 0.25);
    assert_float_equal(calibration_score(&fit, 1.5), 0, 0.15);
}

static void separable_trials_give_a_finite_fit(void **state)
{
    (void)state;
    draw_normal(targets, TARGETS, 1100, 1);
    draw_normal(impostors, IMPOSTORS, 1000, 2);
    struct error err;
    struct calibration fit;
    assert_ok(calibration_fit(&fit, targets, 100, impostors, 1000, &err));
    assert_float_equal(calibration_score(&fit, 1100), log(101), 0.3);
    assert_float_equal(calibration_score(&fit, 1000), -log(1001), 0.3);
}

static void thresholds_err_on_the_safe_side(void **state)
{
    (void)state;
    enum { FITS = 40 };
    const double asked = 0.002;
    draw_normal(targets, TARGETS, 3, 0);
    int unsafe = 0;
    double mean = 0;
    for (uint64_t seed = 1; seed <= FITS; seed++) {
        draw_normal(impostors, 3000, 0, seed);
        struct error err;
        struct calibration fit;
        assert_ok(calibration_fit(&fit, targets, 100, impostors, 3000, &err));
        const double rate = share_above(calibration_threshold(&fit, asked));
        unsafe += rate > asked;
        mean += rate / FITS;
        assert_true(isinf(calibration_threshold(&fit, NAN)));
    }
    assert_in_range(unsafe, 0, FITS / 10);
    assert_true(mean > asked / 3);
}

static void unusable_trials_are_refused(void **state)
{
    (void)state;
    draw_normal(targets, TARGETS, -3, 1);
    draw_normal(impostors, IMPOSTORS, 0, 2);
    struct error err;
    struct calibration fit;
    assert_fails(calibration_fit(&fit, targets, 19, impostors, 500, &err), ERROR_INVALID,
                 "19 and 500");
    assert_fails(calibration_fit(&fit, targets, 50, impostors, 500, &err), ERROR_INVALID, "labels");
    draw_normal(targets, TARGETS, 3, 1);
    memset(impostors, 0, sizeof impostors);
    assert_fails(calibration_fit(&fit, targets, 50, impostors, 500, &err), ERROR_INVALID, "same");
    targets[3] = NAN;
    assert_fails(calibration_fit(&fit, targets, 50, impostors, 500, &err), ERROR_INVALID, "finite");
}

static void the_file_is_read_back_or_refused(void **state)
{
    (void)state;
    struct error err;
    const struct calibration saved = {2.5, -1.25, 0.5, 0.75, 0, 987654321};
    struct calibration loaded;
    assert_ok(calibration_save(&saved, "file", &err));
    assert_ok(calibration_load(&loaded, "file", &err));
    assert_memory_equal(&loaded, &saved, sizeof saved);

    static const char *const cases[][2] = {
        {"scale = 1\r\nOffset 0 # none\r\ntail_origin=0\r\n", "tail_slope is missing"},
        {"scale = 1\nscale = 2\n", "line 2: scale is given twice"},
        {"scale = nan\n", "not a number"},
        {"scale = 1e39\n", "scale is too large"},
        {"scale = 1.00000000000000000000000000000000000000000000000000000000000000000\n",
         "not a number"},
        {"threshold = 3\n", "not part of"},
        {"scale 1\noffset 0\ntail_origin 0\ntail_slope -1\n", "above zero"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_write_file("file", cases[i][0], strlen(cases[i][0]));
        assert_fails(calibration_load(&loaded, "file", &err), ERROR_INVALID, cases[i][1]);
    }
}

static void rates_are_read_and_only_tightened(void **state)
{
    (void)state;
    struct error err;
    struct policy policy = {0};
    static const char *const same[] = {"0.002", "0.2%", " 0,2 % ", "2e-3"};
    for (size_t i = 0; i < COUNT(same); i++) {
        assert_ok(policy_parse_rate(&policy.false_accept_rate, same[i], &err));
        assert_float_equal(1000 * policy.false_accept_rate, 2, 1e-6);
    }
    static const char *const wrong[] = {"", "0", "1", "-0.1", "nan", "50%", "1%%", "strict"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_fails(policy_parse_rate(&(double){0}, wrong[i], &err), ERROR_INVALID, "rate");

    assert_fails(policy_tighten(&policy, 0.003, &err), ERROR_INVALID, "stricter");
    assert_fails(policy_tighten(&policy, NAN, &err), ERROR_INVALID, "between");
    assert_ok(policy_tighten(&policy, 0.002F, &err));
    assert_true(policy.false_accept_rate <= 0.002);
    double highest = 0;
    assert_ok(policy_parse_rate(&highest, "Highest", &err));
    assert_ok(policy_tighten(&policy, highest, &err));
    assert_true(policy.false_accept_rate == highest && highest < 0.001);
}

/* Stands in for the engine's: the model set is the test's scratch folder. */
const char *models_folder(const struct models *models)
{
    (void)models;
    return ".";
}

unsigned models_network(const struct models *models)
{
    (void)models;
    return 1;
}

static void the_default_policy_needs_the_models_calibration(void **state)
{
    (void)state;
    struct error err;
    struct policy policy;
    assert_fails(policy_default(&policy, NULL, &err), ERROR_NOT_FOUND, "calibration");
    const struct calibration shipped = {2, 1, 0, 1, 0, 0};
    assert_ok(calibration_save(&shipped, "calibration", &err));
    assert_ok(policy_default(&policy, NULL, &err));
    assert_memory_equal(&policy.calibration, &shipped, sizeof shipped);
    double medium = 0;
    assert_ok(policy_parse_rate(&medium, "medium", &err));
    assert_true(policy.false_accept_rate == medium);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probit_inverts_the_normal),
        cmocka_unit_test(the_fit_is_the_true_likelihood_ratio),
        cmocka_unit_test(separable_trials_give_a_finite_fit),
        cmocka_unit_test(thresholds_err_on_the_safe_side),
        cmocka_unit_test(unusable_trials_are_refused),
        scratch_test(the_file_is_read_back_or_refused),
        cmocka_unit_test(rates_are_read_and_only_tightened),
        scratch_test(the_default_policy_needs_the_models_calibration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
