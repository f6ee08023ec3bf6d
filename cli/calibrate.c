/* viv calibrate: fits scores and thresholds to labelled calls. */
#include "call/joint.h"
#include "call/policy.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/trials.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>

struct evidence {
    float *values;
    size_t count, capacity;
};

struct pool {
    struct evidence targets, impostors;
};

static bool add(struct pool *pool, enum kind kind, float value, struct error *err)
{
    if (kind != KIND_TARGET && kind != KIND_IMPOSTOR)
        return true;
    struct evidence *list = kind == KIND_TARGET ? &pool->targets : &pool->impostors;
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 1024;
        float *grown = reallocarray(list->values, list->capacity, sizeof *grown);
        if (!grown)
            return FAIL_MEMORY(err);
        list->values = grown;
    }
    list->values[list->count++] = value;
    return true;
}

static bool add_results(struct pool *pool, const char *path, struct error *err)
{
    enum { KIND, EVIDENCE };
    static const struct table_column columns[] = {{"kind", true}, {"evidence", true}};
    struct table *table = NULL;
    if (!table_read(&table, path, columns, COUNT(columns), err))
        return false;
    kind_warn_of_unknown(table, KIND);
    bool ok = true;
    for (size_t row = 0; ok && row < table_rows(table); row++) {
        double value = 0;
        if (*table_cell(table, row, EVIDENCE))
            ok = table_number(&value, table, row, EVIDENCE, err) &&
                 add(pool, kind_parse(table_cell(table, row, KIND)), (float)value, err);
    }
    table_free(table);
    return ok;
}

/* `likeness` gathers what the pretrained network said, if there is one. */
static bool add_corpus(struct pool *pool, struct pool *likeness, struct cli *cli,
                       const struct trial_options *options, const char *folder, struct error *err)
{
    struct trials trials;
    bool ok = trials_prepare(&trials, cli, options, folder, err) &&
              (table_has(trials.corpus.trials, CORPUS_KIND) ||
               FAIL(err, ERROR_INVALID, "%s/trials.tsv has no \"kind\" column", folder)) &&
              trials_run(&trials, err);
    for (size_t i = 0; ok && i < trials.corpus.trial_count; i++) {
        const struct outcome *outcome = &trials.outcomes[i];
        const enum kind kind = trials.corpus.labels[i].kind;
        if (outcome->scored && outcome->consulted == options->network_alone)
            ok = add(pool, kind, outcome->evidence, err) &&
                 (!outcome->consulted || add(likeness, kind, outcome->score, err));
    }
    trials_free(&trials);
    return ok;
}

static void join(struct evidence *list, const struct evidence *likeness, double weight)
{
    for (size_t i = 0; i < list->count; i++)
        list->values[i] += (float)weight * likeness->values[i];
}

/* Leaves `pool` holding the evidence that the calibration is about. */
static bool fit_pool(struct calibration *out, struct pool *pool, const struct pool *likeness,
                     struct error *err)
{
    struct evidence *targets = &pool->targets, *impostors = &pool->impostors;
    if (!likeness->targets.count)
        return calibration_fit(out, targets->values, targets->count, impostors->values,
                               impostors->count, err);
    if (!joint_fit(
            out, (struct opinions){targets->values, likeness->targets.values, targets->count},
            (struct opinions){impostors->values, likeness->impostors.values, impostors->count},
            err))
        return false;
    join(targets, &likeness->targets, out->weight);
    join(impostors, &likeness->impostors, out->weight);
    return true;
}

static double percent_above(const struct evidence *list, double threshold)
{
    size_t above = 0;
    for (size_t i = 0; i < list->count; i++)
        above += list->values[i] > threshold;
    return 100 * (double)above / (double)list->count;
}

/* How each level would have fared on the calls that it was fitted to. */
static bool print_fit(const struct cli *cli, const struct calibration *fit, const struct pool *pool,
                      struct error *err)
{
    json_t *levels = json_array();
    if (!cli->json)
        printf("Fitted to %zu targets and %zu impostors with scores.\n"
               "level    false accepts  threshold  targets above  impostors above\n",
               pool->targets.count, pool->impostors.count);
    for (const struct policy_level *level = policy_levels; level->name; level++) {
        const double evidence = calibration_threshold(fit, level->false_accept_rate);
        const double score = calibration_score(fit, evidence);
        const double targets = percent_above(&pool->targets, evidence);
        const double impostors = percent_above(&pool->impostors, evidence);
        if (!cli->json)
            printf("%-8s %12g%% %10.2f %13.2f%% %15.3f%%\n", level->name,
                   100 * level->false_accept_rate, score, targets, impostors);
        json_array_append_new(levels, json_pack("{s:s, s:f, s:f, s:f, s:f}", "level", level->name,
                                                "false_accept_rate", level->false_accept_rate,
                                                "threshold", score, "targets_above_percent",
                                                targets, "impostors_above_percent", impostors));
    }
    const bool ok =
        !cli->json ||
        output_json(json_pack("{s:I, s:I, s:O}", "targets", (json_int_t)pool->targets.count,
                              "impostors", (json_int_t)pool->impostors.count, "levels", levels),
                    err);
    json_decref(levels);
    return ok;
}

static bool name_network(struct calibration *fit, const char *set, struct error *err)
{
    struct models *models = NULL;
    if (!models_load(&models, set, err))
        return false;
    fit->network = models_network(models);
    models_free(models);
    return true;
}

bool command_calibrate(struct cli *cli, struct error *err)
{
    const char *path = NULL;
    double margin = 0;
    struct trial_options options = {0};
    struct flag flags[2 + TRIAL_FLAG_COUNT] = {
        {"out", "FILE", "write the calibration here (required)", .text = &path, .required = true},
        {"margin", "SCORE", "raise every threshold by this much, for callers unlike these",
         .number = &margin},
    };
    trial_flags(flags + 2, &options);
    const struct usage usage = {
        "calibrate SOURCE... --out FILE [OPTION]...",
        "Fits scores and thresholds to a site's own calls, so that the chosen false-accept\n"
        "rate holds there. A SOURCE is a corpus's folder, or a results file from viv eval.\n"
        "Only target and impostor trials count: at least 20 and 200, and better thousands.",
        "The options after --margin apply to corpora, as in viv eval. Pass-phrases, digits\n"
        "and free speech each have their own calibration, and answers have none. With "
        "--embedding-model\n"
        "FILE it calibrates the second opinion, which reads the result from FILE.MODE.\n\n"
        "Example: viv calibrate calls/ --out site.calibration",
        flags,
        1,
        SIZE_MAX};
    struct pool pool = {0}, likeness = {0};
    enum mode mode = MODE_PHRASE;
    bool ok = cli_parse(cli, &usage, err) && mode_choose(&mode, cli, options.mode, err) &&
              (mode != MODE_ANSWER || FAIL_USAGE(cli, err, "answers have no calibration")) &&
              (margin >= 0 || FAIL_USAGE(cli, err, "--margin can't be negative"));
    /* A call cut short by the old calibration would hide the evidence that it had still to give. */
    options.no_early = options.no_early || !cli_names_daemon(cli);
    options.network_alone = options.embedding_model != NULL;
    bool scored_here = false;
    for (size_t i = 0; ok && i < cli->operands.count; i++) {
        const char *source = cli->operands.items[i];
        struct stat status;
        const bool corpus = !stat(source, &status) && S_ISDIR(status.st_mode);
        scored_here |= corpus && !cli_names_daemon(cli);
        if (corpus)
            ok = add_corpus(&pool, &likeness, cli, &options, source, err);
        else if (options.embedding_model)
            ok = FAIL(err, ERROR_INVALID, "--embedding-model needs a corpus, and %s is none",
                      source);
        else
            ok = add_results(&pool, source, err);
    }
    struct calibration fit;
    ok = ok && fit_pool(&fit, &pool, &likeness, err) &&
         (!scored_here || name_network(&fit, options.models, err));
    if (ok)
        fit.tail_origin += margin / fit.scale;
    ok = ok && calibration_save(&fit, path, err) && print_fit(cli, &fit, &pool, err);
    free(pool.targets.values);
    free(pool.impostors.values);
    free(likeness.targets.values);
    free(likeness.impostors.values);
    return ok;
}
