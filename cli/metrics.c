#include "cli/metrics.h"

#include "base/random.h"
#include "cli/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { RESAMPLES = 1000 };

/* For the detection cost, with a miss and a false accept costing the same. */
#define TARGET_PRIOR 0.01

static const struct estimate headings[FIGURE_COUNT] = {
    [FIGURE_EER_IMPOSTOR] = {"eer.impostor", "Pooled impostor EER", .percent = true},
    [FIGURE_EER_INDIVIDUAL] = {"eer.individual", "Average individual EER", .percent = true},
    [FIGURE_EER_WRONG_TEXT] = {"eer.wrong-text", "Wrong-text EER", .percent = true},
    [FIGURE_EER_NEAR_MISS] = {"eer.near-miss", "Near-miss EER", .percent = true},
    [FIGURE_MIN_DCF] = {"min-dcf", "Minimum DCF at a target prior of 0.01", .percent = false},
    [FIGURE_CLLR] = {"cllr", "Cllr, in bits", .percent = false},
    [FIGURE_ACCEPTED +
        KIND_UNLABELLED] = {"accepted.unlabelled", "Unlabelled trials accepted", .percent = true},
    [FIGURE_ACCEPTED + KIND_TARGET] = {"accepted.target", "Targets accepted", .percent = true},
    [FIGURE_ACCEPTED +
        KIND_IMPOSTOR] = {"accepted.impostor", "Impostors accepted", .percent = true},
    [FIGURE_ACCEPTED +
        KIND_WRONG_TEXT] = {"accepted.wrong-text", "Wrong text accepted", .percent = true},
    [FIGURE_ACCEPTED +
        KIND_NEAR_MISS] = {"accepted.near-miss", "Near misses accepted", .percent = true},
    [FIGURE_ACCEPTED + KIND_REPLAY] = {"accepted.replay", "Replays accepted", .percent = true},
    [FIGURE_ACCEPTED + KIND_BORROWED_WORDS] = {"accepted.borrowed-words", "Borrowed words accepted",
                                               .percent = true},
    [FIGURE_ACCEPTED +
        KIND_NONSPEECH] = {"accepted.nonspeech", "Non-speech accepted", .percent = true},
};

static void tally(const struct sweep *sweep, const struct ranked *trial, double *targets,
                  double *others)
{
    const unsigned weight = sweep->weights ? sweep->weights[trial->voiceprint] : 1;
    *targets += trial->kind == KIND_TARGET ? weight : 0;
    *others += trial->kind == sweep->against ? weight : 0;
}

bool sweep_start(struct sweep *out, const struct ranked *trials, size_t count,
                 const unsigned *weights, enum kind against)
{
    *out = (struct sweep){trials, trials + count, weights, against, .false_accept = 1};
    for (size_t i = 0; i < count; i++)
        tally(out, &trials[i], &out->targets, &out->others);
    return out->targets > 0 && out->others > 0;
}

bool sweep_step(struct sweep *sweep)
{
    if (sweep->next == sweep->end)
        return false;
    const float score = sweep->next->score;
    do
        tally(sweep, sweep->next++, &sweep->missed, &sweep->rejected);
    while (sweep->next < sweep->end && sweep->next->score == score);
    sweep->miss = sweep->missed / sweep->targets;
    sweep->false_accept = 1 - sweep->rejected / sweep->others;
    return true;
}

struct errors {
    double eer, min_dcf;
};

/* The EER is where the straight line between two thresholds' errors meets the diagonal. */
static struct errors measure_errors(const struct ranked *trials, size_t count,
                                    const unsigned *weights, enum kind against)
{
    struct errors errors = {NAN, NAN};
    struct sweep at;
    if (!sweep_start(&at, trials, count, weights, against))
        return errors;
    double last_miss = 0, last_gap = 1;
    while (sweep_step(&at)) {
        const double gap = at.false_accept - at.miss;
        if (gap <= 0 && last_gap > 0)
            errors.eer = 100 * (last_miss + (at.miss - last_miss) * last_gap / (last_gap - gap));
        const double cost = at.miss + at.false_accept * (1 - TARGET_PRIOR) / TARGET_PRIOR;
        if (!(cost >= errors.min_dcf))
            errors.min_dcf = cost;
        last_miss = at.miss;
        last_gap = gap;
    }
    return errors;
}

/* Every figure, with each voiceprint's trials counted `weights` times. What is absent is 0 / 0. */
static void measure(double values[FIGURE_COUNT], const struct metrics *metrics,
                    const unsigned *weights)
{
    struct errors errors[KIND_COUNT];
    for (enum kind kind = KIND_IMPOSTOR; kind <= KIND_NEAR_MISS; kind++)
        errors[kind] = measure_errors(
            metrics->trials, metrics->kind_counts[kind] ? metrics->count : 0, weights, kind);
    values[FIGURE_EER_IMPOSTOR] = errors[KIND_IMPOSTOR].eer;
    values[FIGURE_EER_WRONG_TEXT] = errors[KIND_WRONG_TEXT].eer;
    values[FIGURE_EER_NEAR_MISS] = errors[KIND_NEAR_MISS].eer;
    values[FIGURE_MIN_DCF] = errors[KIND_IMPOSTOR].min_dcf;

    double counts[KIND_COUNT] = {0}, accepted[KIND_COUNT] = {0}, bits[KIND_COUNT] = {0};
    for (size_t i = 0; i < metrics->count; i++) {
        const struct ranked *trial = &metrics->trials[i];
        const double weight = weights ? weights[trial->voiceprint] : 1;
        counts[trial->kind] += weight;
        accepted[trial->kind] += weight * trial->accepted;
        bits[trial->kind] += weight * trial->bits;
    }
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        values[FIGURE_ACCEPTED + kind] = 100 * accepted[kind] / counts[kind];
    values[FIGURE_CLLR] =
        (bits[KIND_TARGET] / counts[KIND_TARGET] + bits[KIND_IMPOSTOR] / counts[KIND_IMPOSTOR]) / 2;

    double sum = 0, count = 0;
    for (size_t i = 0; i < metrics->voiceprint_count; i++) {
        if (isnan(metrics->individual_eers[i]))
            continue;
        const double weight = weights ? weights[i] : 1;
        sum += weight * metrics->individual_eers[i];
        count += weight;
    }
    values[FIGURE_EER_INDIVIDUAL] = sum / count;
}

static int by_score(const void *a, const void *b)
{
    const struct ranked *x = a, *y = b;
    return (x->score > y->score) - (x->score < y->score);
}

void ranked_sort(struct ranked *trials, size_t count)
{
    qsort(trials, count, sizeof *trials, by_score);
}

static int by_voiceprint(const void *a, const void *b)
{
    const struct ranked *x = a, *y = b;
    return x->voiceprint == y->voiceprint ? by_score(a, b) : x->voiceprint < y->voiceprint ? -1 : 1;
}

static struct ranked rank(const struct trial *label, const struct outcome *outcome)
{
    /* To Cllr, a trial with no score is a likelihood ratio of one. */
    const double score = outcome->scored ? outcome->score : 0;
    const double wrong = label->kind == KIND_TARGET ? -score : score;
    return (struct ranked){
        .score = outcome->scored ? outcome->score : -INFINITY,
        .bits = (float)((fmax(wrong, 0) + log1p(exp(-fabs(wrong)))) / M_LN2),
        .voiceprint = (uint32_t)label->voiceprint,
        .kind = (uint8_t)label->kind,
        .accepted = outcome->verdict == VERDICT_ACCEPT,
    };
}

static void measure_individuals(struct metrics *metrics)
{
    qsort(metrics->trials, metrics->count, sizeof *metrics->trials, by_voiceprint);
    for (size_t i = 0, end = 0; i < metrics->voiceprint_count; i++) {
        const size_t start = end;
        while (end < metrics->count && metrics->trials[end].voiceprint == i)
            end++;
        metrics->individual_eers[i] =
            measure_errors(metrics->trials + start, end - start, NULL, KIND_IMPOSTOR).eer;
    }
}

struct bootstrap {
    const struct metrics *metrics;
    uint64_t seed;
    double values[RESAMPLES][FIGURE_COUNT];
};

/* Trials of one voiceprint are not independent, so it is voiceprints that are drawn again. */
static bool resample(void *context, size_t index, unsigned thread, struct error *err)
{
    (void)thread;
    struct bootstrap *bootstrap = context;
    const size_t count = bootstrap->metrics->voiceprint_count;
    unsigned *weights = calloc(count, sizeof *weights);
    if (!weights)
        return FAIL_MEMORY(err);
    uint64_t state = bootstrap->seed * RESAMPLES + index;
    for (size_t i = 0; i < count; i++)
        weights[random_next(&state) % count]++;
    measure(bootstrap->values[index], bootstrap->metrics, weights);
    free(weights);
    return true;
}

static int rising(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void find_interval(struct estimate *estimate, const struct bootstrap *bootstrap,
                          size_t figure)
{
    double values[RESAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < RESAMPLES; i++)
        if (!isnan(bootstrap->values[i][figure]))
            values[count++] = bootstrap->values[i][figure];
    qsort(values, count, sizeof *values, rising);
    estimate->low = count ? values[count / 40] : NAN;
    estimate->high = count ? values[count - 1 - count / 40] : NAN;
}

static bool estimate_figures(struct metrics *metrics, uint64_t seed, unsigned threads,
                             struct error *err)
{
    struct bootstrap *bootstrap = malloc(sizeof *bootstrap);
    if (!bootstrap)
        return FAIL_MEMORY(err);
    bootstrap->metrics = metrics;
    bootstrap->seed = seed;
    double values[FIGURE_COUNT];
    measure(values, metrics, NULL);
    const bool ok = parallel_for(RESAMPLES, threads, resample, bootstrap, err);
    for (size_t i = 0; ok && i < FIGURE_COUNT; i++) {
        metrics->figures[i] = headings[i];
        metrics->figures[i].value = values[i];
        find_interval(&metrics->figures[i], bootstrap, i);
    }
    free(bootstrap);
    return ok;
}

bool metrics_measure(struct metrics *out, const struct labelled_outcomes *trials, uint64_t seed,
                     unsigned threads, struct error *err)
{
    *out = (struct metrics){
        .trials = calloc(trials->count, sizeof *out->trials),
        .count = trials->count,
        .voiceprint_count = trials->voiceprint_count,
        .individual_eers = calloc(trials->voiceprint_count, sizeof *out->individual_eers),
    };
    if (!out->trials || !out->individual_eers)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < out->count; i++) {
        if (trials->outcomes[i].scored && !isfinite(trials->outcomes[i].score))
            return FAIL(err, ERROR_INTERNAL, "the score of trial %zu is not a finite number",
                        i + 1);
        out->trials[i] = rank(&trials->labels[i], &trials->outcomes[i]);
        out->kind_counts[trials->labels[i].kind]++;
    }
    measure_individuals(out);
    ranked_sort(out->trials, out->count);
    return estimate_figures(out, seed, threads, err);
}

void metrics_free(struct metrics *metrics)
{
    free(metrics->trials);
    free(metrics->individual_eers);
}
