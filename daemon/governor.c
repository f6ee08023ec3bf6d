#include "daemon/governor.h"

#include <math.h>

/* Time constants. Load is smoothed over about one call, whose CPU comes mostly at its end. */
static const double LOAD_SECONDS = 2, LATENESS_SECONDS = 1, FORGETTING_SECONDS = 60;

/* Shares of the budget, above which the factor is believed, and the limit enforced. */
static const double LEARNING_LOAD = 0.2, BUSY_LOAD = 0.5;

/* A factor outside these bounds comes from work that is not calls'. */
static const double FIRST_FACTOR = 1.5, LEAST_FACTOR = 0.25, MOST_FACTOR = 10;

/* The CPU of one refusal, in seconds. Were it charged to the calls that got in, each refusal would
 * make room for fewer of them, and so bring more refusals. */
static const double REFUSAL_COST = 50e-6;

/* One hiccup costs nothing: the share falls only while this much of the last second was late. */
static const double STANDING_LATENESS = 0.25, LEAST_SHARE = 0.25;

/* How fast the share moves, per second. */
static const double FALL = 0.3, RISE_WHILE_BUSY = 0.005, RISE_AT_REST = 0.1;

static void smooth(double *average, double value, double time_constants)
{
    *average += (value - *average) * -expm1(-time_constants);
}

static double clamp(double value, double least, double most)
{
    return fmin(fmax(value, least), most);
}

void governor_init(struct governor *governor)
{
    *governor = (struct governor){.factor = FIRST_FACTOR, .share = 1};
}

void governor_update(struct governor *governor, struct governor_sample sample)
{
    smooth(&governor->load, sample.load, sample.seconds / LOAD_SECONDS);
    smooth(&governor->demand, sample.demand, sample.seconds / LOAD_SECONDS);
    smooth(&governor->refusals, sample.refusals, sample.seconds / LOAD_SECONDS);
    smooth(&governor->lateness, sample.late, sample.seconds / LATENESS_SECONDS);

    double rate = governor->busy ? RISE_WHILE_BUSY : RISE_AT_REST;
    if (sample.late)
        rate = governor->lateness > STANDING_LATENESS ? -FALL : 0;
    governor->share = clamp(governor->share * exp(rate * sample.seconds), LEAST_SHARE, 1);

    const double budget = sample.allowed * governor->share;
    const double carried = governor->load - governor->refusals * REFUSAL_COST;
    if (governor->load > LEARNING_LOAD * budget && sample.demand > 0)
        governor->factor = clamp(carried / governor->demand, LEAST_FACTOR, MOST_FACTOR);
    else
        smooth(&governor->factor, FIRST_FACTOR, sample.seconds / FORGETTING_SECONDS);
    governor->limit = budget / governor->factor;
    governor->busy = governor->load > BUSY_LOAD * budget;
}
