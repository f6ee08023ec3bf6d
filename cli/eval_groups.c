/* viv eval-groups: measures identification and watch lists on corpora, and calibrates them. */
#include "base/probit.h"
#include "call/policy.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/survey.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

struct options {
    struct trial_options trials;
    const char *false_match;
    double seconds;
    bool fit;
};

static bool fit_to(struct calibration *out, const struct survey *surveys, size_t count,
                   struct error *err)
{
    size_t room = 1, targets = 0, impostors = 0;
    for (size_t i = 0; i < count; i++)
        room += surveys[i].trials.corpus.trial_count;
    float *evidence = calloc(2 * room, sizeof *evidence);
    if (!evidence)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        survey_evidence(evidence, &targets, &surveys[i], KIND_TARGET);
        survey_evidence(evidence + room, &impostors, &surveys[i], KIND_IMPOSTOR);
    }
    const bool ok = calibration_fit(out, evidence, targets, evidence + room, impostors, err);
    free(evidence);
    return ok;
}

/* The rate must hold on each corpus, which it would not on the hardest if they were pooled. So the
 * tail is the line through the highest threshold of any, for a small group and for a large one. */
static bool fit(const struct survey *surveys, size_t count, const struct models *models,
                struct error *err)
{
    static const double rates[2] = {1e-2, 1e-6};
    double highest[2] = {-INFINITY, -INFINITY};
    struct calibration fitted;
    for (size_t i = 0; i < count; i++) {
        if (!fit_to(&fitted, &surveys[i], 1, err))
            return false;
        for (size_t k = 0; k < COUNT(rates); k++)
            highest[k] = fmax(highest[k], calibration_threshold(&fitted, rates[k]));
    }
    if (!fit_to(&fitted, surveys, count, err))
        return false;
    fitted.tail_slope = (highest[1] - highest[0]) / (probit(rates[0]) - probit(rates[1]));
    fitted.tail_origin = highest[0] + fitted.tail_slope * probit(rates[0]);
    fitted.network = models_network(models);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", models_folder(models), ranker_file(surveys->kind));
    return calibration_save(&fitted, path, err);
}

static void print_row(size_t size, const struct survey_rates *rates)
{
    printf("%8zu  ", size);
    if (rates->projected)
        printf("%7s", "-");
    else
        printf("%6.1f%%", 100 * rates->rank_1);
    printf("  %6.1f%%  %12.2f%%%s\n", 100 * rates->hit, 100 * rates->false_match,
           rates->projected ? "  projected" : "");
}

static bool report(json_t *rows, const struct cli *cli, const char *folder,
                   const struct survey *survey, const struct ranker *ranker, double rate,
                   struct error *err)
{
    const size_t whole = survey_strangers(survey) + 1;
    if (!cli->json) {
        output_plain(stdout, folder);
        printf(", at a false-match rate of %g%%\n members   rank 1     hits  false matches\n",
               100 * rate);
    }
    for (size_t size = 1, power = 10; size <= 10000;) {
        struct survey_rates rates;
        if (!survey_measure(&rates, survey, ranker, size, rate, err))
            return false;
        if (!cli->json)
            print_row(size, &rates);
        json_array_append_new(rows, json_pack("{s:o, s:I, s:o?, s:f, s:f, s:b}", "corpus",
                                              output_string(folder), "members", (json_int_t)size,
                                              "rank_1", json_real(rates.rank_1), "hits", rates.hit,
                                              "false_matches", rates.false_match, "projected",
                                              rates.projected));
        size = size < whole && whole < power ? whole : power;
        power *= size == power ? 10 : 1;
    }
    return true;
}

static bool evaluate(struct survey *surveys, struct cli *cli, const struct options *options,
                     struct error *err)
{
    const struct words folders = cli->operands;
    struct models *models = NULL;
    struct ranker ranker = {0};
    json_t *rows = json_array();
    double rate = 0;
    bool ok = policy_parse_rate(&rate, options->false_match, err) &&
              models_load(&models, options->trials.models, err);
    for (size_t i = 0; ok && i < folders.count; i++)
        ok =
            survey_run(&surveys[i], cli, &options->trials, folders.items[i], options->seconds, err);
    ok = ok && (!options->fit || fit(surveys, folders.count, models, err)) &&
         ranker_load_kind(&ranker, models, surveys->kind, err);
    for (size_t i = 0; ok && i < folders.count; i++)
        ok = report(rows, cli, folders.items[i], &surveys[i], &ranker, rate, err);
    ok = ok && (!cli->json || output_json(json_pack("{s:O}", "groups", rows), err));
    json_decref(rows);
    models_free(models);
    return ok;
}

bool command_eval_groups(struct cli *cli, struct error *err)
{
    struct options options = {.false_match = "1%"};
    const struct flag flags[] = {
        {"mode", "MODE", "what the voiceprints are of: phrase (the default), digits or free",
         .text = &options.trials.mode},
        {"false-match", "RATE", "the groups' rate (default: 1%)", .text = &options.false_match},
        {"seconds", "N", "hear only so much of each call", .number = &options.seconds},
        {"fit", NULL, "first fit the mode's calibration, and write it into the model set",
         .on = &options.fit},
        {"models", "SET", "a model set's name or folder", .text = &options.trials.models},
        line_side_flag(&options.trials.side),
        {0},
    };
    const struct usage usage = {
        "eval-groups CORPUS... [OPTION]...",
        "Puts a corpus's voiceprints in groups of several sizes. For a member's call it gives\n"
        "how often they rank first, and how often they match too, which on a watch list is a\n"
        "hit. For a stranger's call it gives how often anyone matches. Sizes beyond the corpus\n"
        "are projected from single voiceprints at that size's threshold. It needs no daemon.",
        "Example: viv eval-groups calls --mode free",
        flags,
        1,
        SIZE_MAX};
    if (!cli_parse(cli, &usage, err))
        return false;
    struct survey *surveys = calloc(cli->operands.count, sizeof *surveys);
    const bool ok = (surveys || FAIL_MEMORY(err)) && evaluate(surveys, cli, &options, err);
    for (size_t i = 0; surveys && i < cli->operands.count; i++)
        survey_free(&surveys[i]);
    free(surveys);
    return ok;
}
