/* The governor, against a model of a box whose callers take all that they are given. */
#include "daemon/governor.h"
#include "tests/testing.h"

#include <math.h>

enum { STEPS_PER_SECOND = 10, CALL_STEPS = 30 };

static const double ALLOWED = 1.6;

struct box {
    struct governor governor;
    double cores;               /* that it can really have */
    double factor;              /* its true load per unit of demand */
    double refusals;            /* a second, at 60 microseconds each */
    double cohorts[CALL_STEPS]; /* the demand admitted at each of the last steps */
    unsigned step;
    /* Over the last run. */
    double refused, load, late;
};

static struct box box_of(double cores, double factor)
{
    struct box box = {.cores = cores, .factor = factor};
    governor_init(&box.governor);
    return box;
}

/* `offered` is the load, in cores, that the callers would make if none were refused. */
static void run(struct box *box, double offered, unsigned seconds)
{
    const unsigned steps = seconds * STEPS_PER_SECOND;
    box->refused = box->load = box->late = 0;
    for (unsigned i = 0; i < steps; i++) {
        double *cohort = &box->cohorts[box->step++ % CALL_STEPS], demand = *cohort = 0;
        for (int j = 0; j < CALL_STEPS; j++)
            demand += box->cohorts[j];
        const double arriving = offered / box->factor / CALL_STEPS;
        const double room = box->governor.busy ? fmax(box->governor.limit - demand, 0) : INFINITY;
        demand += *cohort = fmin(arriving, room);
        const double wanted = demand * box->factor + box->refusals * 60e-6,
                     load = fmin(wanted, box->cores);
        const struct governor_sample sample = {
            1.0 / STEPS_PER_SECOND, load, demand, box->refusals, ALLOWED, wanted > box->cores};
        governor_update(&box->governor, sample);
        box->refused += arriving - *cohort;
        box->load += load / steps;
        box->late += (double)sample.late / steps;
    }
}

static void overload_settles_at_the_budget_whatever_calls_cost(void **state)
{
    (void)state;
    const double factors[] = {0.5, 2, 8};
    for (size_t i = 0; i < COUNT(factors); i++) {
        struct box box = box_of(2, factors[i]);
        run(&box, 2 * ALLOWED, 60);
        run(&box, 2 * ALLOWED, 60);
        assert_true(box.refused > 0 && box.late == 0);
        assert_float_equal(box.load, ALLOWED, 0.05);
    }
}

static void refusals_do_not_crowd_calls_out(void **state)
{
    (void)state;
    struct box box = box_of(8, 2);
    box.refusals = 25000; /* which alone take nearly the whole budget */
    run(&box, 2 * ALLOWED, 60);
    assert_true(box.governor.demand * box.factor > 0.8 * ALLOWED);
}

static void load_within_the_budget_is_never_refused(void **state)
{
    (void)state;
    struct box box = box_of(2, 3);
    run(&box, 0.95 * ALLOWED, 60);
    assert_true(box.refused == 0);
}

static void a_burst_after_rest_is_not_judged_by_cold_costs(void **state)
{
    (void)state;
    struct box box = box_of(2, 10);
    run(&box, 0.4, 60);
    box.factor = 2;
    run(&box, 0.8 * ALLOWED, 60);
    assert_true(box.refused == 0);
}

static void the_budget_follows_a_neighbour_who_comes_and_goes(void **state)
{
    (void)state;
    struct box box = box_of(0.8, 2);
    run(&box, 2 * ALLOWED, 30);
    run(&box, 2 * ALLOWED, 120);
    assert_true(box.late < 0.1 && box.load > 0.6);
    box.cores = 2;
    run(&box, 2 * ALLOWED, 240);
    run(&box, 2 * ALLOWED, 10);
    assert_float_equal(box.load, ALLOWED, 0.05);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overload_settles_at_the_budget_whatever_calls_cost),
        cmocka_unit_test(refusals_do_not_crowd_calls_out),
        cmocka_unit_test(load_within_the_budget_is_never_refused),
        cmocka_unit_test(a_burst_after_rest_is_not_judged_by_cold_costs),
        cmocka_unit_test(the_budget_follows_a_neighbour_who_comes_and_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
