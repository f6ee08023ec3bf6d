#include "base/probit.h"
#include "base/random.h"
#include "cli/metrics.h"
#include "cli/parallel.h"
#include "tests/testing.h"

#include <math.h>

enum { MOST = 2000 };
static struct trial labels[MOST];
static struct outcome outcomes[MOST];
static size_t count;

/* NaN is no score. */
static void add(size_t voiceprint, enum kind kind, double score)
{
    labels[count] = (struct trial){voiceprint, kind};
    outcomes[count++] = (struct outcome){score > 2.5 ? VERDICT_ACCEPT : VERDICT_REJECT,
                                         .scored = !isnan(score), .score = (float)score};
}

static struct metrics measure(size_t voiceprints, unsigned threads)
{
    struct error err;
    struct metrics metrics;
    const struct labelled_outcomes trials = {labels, outcomes, count, voiceprints};
    assert_ok(metrics_measure(&metrics, &trials, 7, threads, &err));
    metrics_free(&metrics); /* the figures stay */
    return metrics;
}

/* Each voiceprint alone is perfect, but no one threshold serves both. */
static void figures_worked_by_hand(void **state)
{
    (void)state;
    count = 0;
    add(0, KIND_TARGET, 1);
    add(0, KIND_IMPOSTOR, NAN);
    add(1, KIND_TARGET, 3);
    add(1, KIND_IMPOSTOR, 2);
    add(1, KIND_WRONG_TEXT, 1); /* a tie with a target */
    const struct metrics metrics = measure(2, 1);
    const struct estimate *figures = metrics.figures;
    assert_true(figures[FIGURE_EER_IMPOSTOR].value == 50);
    assert_true(figures[FIGURE_EER_INDIVIDUAL].value == 0);
    assert_true(fabs(figures[FIGURE_EER_WRONG_TEXT].value - 100.0 / 3) < 1e-9);
    assert_true(figures[FIGURE_MIN_DCF].value == 0.5);
    const double bits = log2(1 + exp(-1)) + log2(1 + exp(-3)) + 1 + log2(1 + exp(2));
    assert_true(fabs(figures[FIGURE_CLLR].value - bits / 4) < 1e-6);
    assert_true(figures[FIGURE_ACCEPTED + KIND_TARGET].value == 50);
    assert_true(figures[FIGURE_ACCEPTED + KIND_IMPOSTOR].value == 0);
    assert_true(isnan(figures[FIGURE_EER_NEAR_MISS].value));
}

/* With voiceprints that pass always or never, the interval is that of 100 coins, not of 1,000. */
static void intervals_count_voiceprints_not_trials(void **state)
{
    (void)state;
    count = 0;
    uint64_t seed = 1;
    for (size_t i = 0; i < MOST / 2; i++) {
        add(i % 100, KIND_TARGET, i % 2 ? 10 : -10);
        add(i % 100, KIND_IMPOSTOR, probit(random_share(&seed)));
    }
    const struct metrics alone = measure(100, 1), shared = measure(100, 3);
    const struct estimate *accepted = &alone.figures[FIGURE_ACCEPTED + KIND_TARGET];
    assert_true(fabs(accepted->low - 40.2) < 1.5 && fabs(accepted->high - 59.8) < 1.5);
    assert_true(alone.figures[FIGURE_CLLR].low == shared.figures[FIGURE_CLLR].low);
}

static bool fail_from_500(void *context, size_t index, unsigned thread, struct error *err)
{
    ((unsigned *)context)[index] += thread < 4;
    return index < 500 || FAIL(err, ERROR_INVALID, "round %zu", index);
}

static void a_parallel_loop_fails_as_a_plain_one_would(void **state)
{
    (void)state;
    static unsigned visits[MOST];
    struct error err;
    assert_fails(parallel_for(MOST, 4, fail_from_500, visits, &err), ERROR_INVALID, "round 500");
    for (size_t i = 0; i <= 500; i++)
        assert_int_equal(visits[i], 1);
    assert_int_equal(visits[MOST - 1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_worked_by_hand),
        cmocka_unit_test(intervals_count_voiceprints_not_trials),
        cmocka_unit_test(a_parallel_loop_fails_as_a_plain_one_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
