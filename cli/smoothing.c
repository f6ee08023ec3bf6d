#include "cli/smoothing.h"

#include "base/probit.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

enum { COMPONENTS = 4, ROUNDS = 50 };

/* Of the class's variance. Without it, a Gaussian could shrink onto one score. */
#define VARIANCE_FLOOR 0.01

struct gaussian {
    double weight, mean, variance;
};

struct moments {
    double count, sum, squares;
};

static void add(struct moments *moments, double share, double score)
{
    moments->count += share;
    moments->sum += share * score;
    moments->squares += share * score * score;
}

static struct gaussian estimate(struct moments moments, double total, double floor)
{
    const double count = fmax(moments.count, 1e-9), mean = moments.sum / count;
    return (struct gaussian){count / total, mean,
                             fmax(floor, moments.squares / count - mean * mean)};
}

/* The expectation step, for one score. */
static void share_out(struct moments moments[COMPONENTS], const struct gaussian mixture[COMPONENTS],
                      double score)
{
    double densities[COMPONENTS], total = 0;
    for (int c = 0; c < COMPONENTS; c++) {
        const struct gaussian *g = &mixture[c];
        const double off = score - g->mean;
        densities[c] = g->weight * exp(-off * off / (2 * g->variance)) / sqrt(g->variance) + 1e-300;
        total += densities[c];
    }
    for (int c = 0; c < COMPONENTS; c++)
        add(&moments[c], densities[c] / total, score);
}

/* EM, from a Gaussian for each quarter of the scores. */
static void fit(struct gaussian mixture[COMPONENTS], const struct ranked *trials, size_t count,
                enum kind kind)
{
    struct moments all = {0};
    for (size_t i = 0; i < count; i++)
        add(&all, trials[i].kind == kind, trials[i].score);
    const double floor = VARIANCE_FLOOR * estimate(all, all.count, 1e-12).variance;
    for (int round = 0; round <= ROUNDS; round++) {
        struct moments moments[COMPONENTS] = {0};
        for (size_t i = 0, rank = 0; i < count; i++) {
            if (trials[i].kind == kind && round == 0)
                add(&moments[rank++ * COMPONENTS / (size_t)all.count], 1, trials[i].score);
            else if (trials[i].kind == kind)
                share_out(moments, mixture, trials[i].score);
        }
        for (int c = 0; c < COMPONENTS; c++)
            mixture[c] = estimate(moments[c], all.count, floor);
    }
}

static float draw(const struct gaussian mixture[COMPONENTS], uint64_t *seed)
{
    const struct gaussian *g = mixture;
    double left = random_share(seed);
    while (g < mixture + COMPONENTS - 1 && left >= g->weight)
        left -= g++->weight;
    return (float)(g->mean + sqrt(g->variance) * probit(fmax(1e-12, random_share(seed))));
}

void smoothing_draw(struct ranked out[SMOOTHED_TRIALS], const struct ranked *trials, size_t count)
{
    uint64_t seed = 0;
    size_t drawn = 0;
    for (enum kind kind = KIND_TARGET; kind <= KIND_IMPOSTOR; kind++) {
        struct gaussian mixture[COMPONENTS];
        fit(mixture, trials, count, kind);
        for (size_t i = 0; i < SMOOTHED_OF_A_CLASS; i++)
            out[drawn++] = (struct ranked){.score = draw(mixture, &seed), .kind = (uint8_t)kind};
    }
    ranked_sort(out, drawn);
}
