/* viv compare: the experiments of Garcia-Romero's paper, on any corpus with transcripts. */
#include "cli/commands.h"
#include "cli/comparison.h"
#include "cli/output.h"
#include "cli/progress.h"

const struct system_plan system_plans[SYSTEMS] = {
    [SYSTEM_ACOUSTIC] = {.name = "acoustic"},
    [SYSTEM_RATIO] = {.name = "idiolect-raw"},
    [SYSTEM_IDIOLECT] = {.name = "idiolect"},
    [SYSTEM_SUM] = {.name = "sum"},
    [SYSTEM_PRODUCT] = {.name = "product"},
    [SYSTEM_LINEAR] = {"svm-linear", {FUSION_LINEAR, 0}},
    [SYSTEM_POLYNOMIAL] = {"svm-polynomial", {FUSION_POLYNOMIAL, 2}},
    [SYSTEM_NARROW] = {"svm-rbf-0.1", {FUSION_RBF, 0.1}},
    [SYSTEM_RBF] = {"svm-rbf-0.5", {FUSION_RBF, 0.5}},
    [SYSTEM_WIDE] = {"svm-rbf-2.5", {FUSION_RBF, 2.5}},
};

static const double shares[CONDITIONS] = {1.0 / 3, 0.5, 1, 1};

/* Section 4.3. */
static double by_rule(enum system system, const struct pairs *pairs, size_t i,
                      const struct fusion_range *range)
{
    const double *inputs = pairs->examples[i].inputs;
    const double voice = fusion_map(range, FUSION_VOICE, inputs[FUSION_VOICE]);
    const double words = fusion_map(range, FUSION_WORDS, inputs[FUSION_WORDS]);
    switch (system) {
    case SYSTEM_RATIO:
        return pairs->items[i].words.ratio;
    case SYSTEM_IDIOLECT:
        return pairs->items[i].words.normalised;
    case SYSTEM_SUM:
        return voice + words;
    case SYSTEM_PRODUCT:
        return voice * words;
    default:
        return inputs[FUSION_VOICE];
    }
}

static bool run_condition(struct comparison *comparison, enum condition condition,
                          struct progress *progress, struct error *err)
{
    struct pairs *pairs = &comparison->pairs;
    struct fusion_range range;
    bool ok = pairs_read_words(pairs, shares[condition], condition == TEXT_STRANGERS, err) &&
              fusion_find_range(&range, pairs->examples, pairs->count, err);
    for (enum system system = 0; ok && system < SYSTEMS; system++) {
        for (size_t i = 0; system < SYSTEM_LINEAR && i < pairs->count; i++)
            pairs->scores[i] = (float)by_rule(system, pairs, i, &range);
        ok = (system < SYSTEM_LINEAR ||
              pairs_leave_one_out(pairs, system_plans[system].kernel, err)) &&
             pairs_measure(&comparison->results[condition][system], pairs, err);
        progress_step(progress, 1);
    }
    return ok || FAIL_WITHIN(err, "%s", comparison->conditions[condition]);
}

static bool run(struct comparison *comparison, double minutes, struct error *err)
{
    static const enum condition order[] = {TEXT_STRANGERS, TEXT_THIRD, TEXT_HALF, TEXT_WHOLE};
    for (enum condition condition = 0; condition < CONDITIONS; condition++)
        snprintf(comparison->conditions[condition], sizeof *comparison->conditions,
                 condition == TEXT_STRANGERS ? "%.3g min, strangers" : "%.3g min",
                 minutes * shares[condition]);
    struct progress progress;
    progress_start(&progress, comparison->pairs.trials.cli, "fusing", (size_t)CONDITIONS * SYSTEMS);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT(order); i++)
        ok = run_condition(comparison, order[i], &progress, err);
    progress_end(&progress);
    return ok;
}

/* It is a table in Markdown too. */
static void print_table(const struct comparison *comparison)
{
    const size_t *counts = comparison->results[0][0].kind_counts;
    printf("%zu targets and %zu impostors; %zu more had no voice score.\n"
           "EER and misses at 1%% false accepts, in percent, unsmoothed:\n\n| %-14s |",
           counts[KIND_TARGET], counts[KIND_IMPOSTOR], comparison->pairs.unscored, "system");
    for (enum condition condition = 0; condition < CONDITIONS; condition++)
        printf(" %-12s |", comparison->conditions[condition]);
    printf("\n| -------------- |");
    for (enum condition condition = 0; condition < CONDITIONS; condition++)
        printf(" ------------ |");
    for (enum system system = 0; system < SYSTEMS; system++) {
        printf("\n| %-14s |", system_plans[system].name);
        for (enum condition condition = 0; condition < CONDITIONS; condition++) {
            const struct metrics *result = &comparison->results[condition][system];
            printf(" %5.2f /%5.1f |", result->figures[FIGURE_EER_IMPOSTOR].value,
                   pairs_misses(result));
        }
    }
    putchar('\n');
}

static bool print_json(const struct comparison *comparison, struct error *err)
{
    json_t *rows = json_array();
    for (enum condition condition = 0; condition < CONDITIONS; condition++) {
        for (enum system system = 0; system < SYSTEMS; system++) {
            const struct metrics *result = &comparison->results[condition][system];
            const struct estimate *eer = &result->figures[FIGURE_EER_IMPOSTOR];
            json_array_append_new(rows, json_pack("{s:s, s:s, s:f, s:f, s:f, s:f}", "text",
                                                  comparison->conditions[condition], "system",
                                                  system_plans[system].name, "eer", eer->value,
                                                  "low", eer->low, "high", eer->high, "misses",
                                                  pairs_misses(result)));
        }
    }
    return output_json(json_pack("{s:I, s:I, s:o}", "trials", (json_int_t)comparison->pairs.count,
                                 "unscored", (json_int_t)comparison->pairs.unscored, "results",
                                 rows),
                       err);
}

bool command_compare(struct cli *cli, struct error *err)
{
    const char *report_path = NULL, *results = NULL;
    double minutes = 30;
    struct trial_options options = {.mode = mode_name(MODE_FREE)};
    struct flag flags[3 + TRIAL_FLAG_COUNT] = {
        {"report", "FILE.html", "draw the DET plots and the score map", .text = &report_path},
        {"minutes", "N", "how much talk an enrolled transcript holds (default: 30)",
         .number = &minutes},
        pairs_voice_flag(&results),
    };
    trial_flags(flags + 3, &options);
    const struct usage usage = {
        "compare CORPUS [OPTION]...",
        "Repeats the comparison in Garcia-Romero's paper: voice alone, words alone, the sum\n"
        "and product rules, and support vector machines that leave one speaker out at a\n"
        "time. Each is measured with a third, a half and all of the enrolled transcripts.",
        "The options after --voice are those of viv eval.\n\n"
        "Example: viv compare calls/ --report comparison.html",
        flags,
        1,
        1};
    struct comparison comparison = {0};
    struct output_file report = {0};
    bool ok = cli_parse(cli, &usage, err) &&
              (minutes > 0 || FAIL_USAGE(cli, err, "--minutes must be above zero")) &&
              output_open(&report, report_path, err) &&
              pairs_hear(&comparison.pairs, cli, &options, results, err) &&
              run(&comparison, minutes, err);
    if (ok && report.stream) {
        char title[512];
        snprintf(title, sizeof title, "Voice and words in %s", cli->operands.items[0]);
        ok =
            comparison_write(report.stream, title, &comparison, err) && output_commit(&report, err);
    }
    if (ok && cli->json)
        ok = print_json(&comparison, err);
    else if (ok)
        print_table(&comparison);
    output_close(&report);
    for (enum condition condition = 0; condition < CONDITIONS; condition++)
        for (enum system system = 0; system < SYSTEMS; system++)
            metrics_free(&comparison.results[condition][system]);
    pairs_free(&comparison.pairs);
    return ok;
}
