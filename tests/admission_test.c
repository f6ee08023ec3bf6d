#include "daemon/admission.h"
#include "daemon/mode.h"
#include "tests/testing.h"

#include <math.h>

static unsigned calls_that_fit(struct admission *admission, const struct cost *cost)
{
    const unsigned each = admission_estimate(admission, cost);
    struct error err;
    unsigned calls = 0;
    while (admission_enter(admission, 100000, each, &err))
        calls++;
    assert_int_equal(err.code, ERROR_EXHAUSTED);
    assert_in_range(error_retry_ms(&err), 500, 999);
    for (unsigned i = 0; i < calls; i++)
        admission_leave(admission, each);
    return calls;
}

static void a_dearer_codec_or_mode_gets_fewer_channels(void **state)
{
    (void)state;
    static struct admission admission = {.limit = COSTS_PER_CORE};
    static const struct mode phrase, digits;
    struct cost *phrases = admission_costs(&admission, &phrase);
    struct cost *prompts = admission_costs(&admission, &digits);
    assert_ptr_equal(admission_costs(&admission, &phrase), phrases);
    admission_learn(&admission, &phrases[ENCODING_ULAW], 200000, 2000);
    admission_learn(&admission, &phrases[ENCODING_ULAW], 200000, 10); /* too short to tell by */
    admission_learn(&admission, &phrases[ENCODING_OPUS], 800000, 2000);
    admission_learn(&admission, &prompts[ENCODING_ULAW], 2000000, 2000);
    assert_in_range(calls_that_fit(&admission, &phrases[ENCODING_ULAW]), 9900, 10000);
    assert_in_range(calls_that_fit(&admission, &phrases[ENCODING_OPUS]), 2490, 2500);
    assert_in_range(calls_that_fit(&admission, &prompts[ENCODING_ULAW]), 998, 1000);
    assert_in_range(calls_that_fit(&admission, &prompts[ENCODING_G722]), 1990, 2000);
    assert_int_equal(admission.refused[REFUSED_CPU], 4);

    admission.limit = 0;
    assert_int_equal(calls_that_fit(&admission, &prompts[ENCODING_ULAW]), 100000);
    assert_int_equal(admission.refused[REFUSED_CHANNELS], 1);
    assert_int_equal(admission.demand, 0);
}

static void quantiles_fall_within_their_buckets(void **state)
{
    (void)state;
    static struct histogram histogram;
    assert_true(isnan(histogram_quantile(&histogram, 0.5)));
    for (int64_t ms = 1; ms <= 100; ms++)
        histogram_add(&histogram, ms * 1000000);
    assert_float_equal(histogram_quantile(&histogram, 0.5), 50, 0.01);
    assert_float_equal(histogram_quantile(&histogram, 0.99), 99, 0.01);
    histogram_add(&histogram, INT64_C(3600000000000));
    assert_float_equal(histogram_quantile(&histogram, 1), 10000, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dearer_codec_or_mode_gets_fewer_channels),
        cmocka_unit_test(quantiles_fall_within_their_buckets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
