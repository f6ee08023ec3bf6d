/* viv paper: tables 1 and 2 and equation 5 of Li's paper, measured on a corpus. */
#include "call/policy.h"
#include "cli/commands.h"
#include "cli/metrics.h"
#include "cli/output.h"
#include "cli/paper_trial.h"
#include "cli/trials.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_THRESHOLD = 6 /* the tδ of equation 5 */ };

static const struct decoder_row {
    enum search search;
    const char *name;
} decoders[] = {{SEARCH_VITERBI, "viterbi"},
                {SEARCH_PAPER, "paper"},
                {SEARCH_SEQUENTIAL, "sequential"},
                {SEARCH_BEAM, "beam"}};

struct experiment {
    struct trials trials;
    struct paper_trial *results; /* one for each trial */
    float threshold;
};

static bool probe(void *context, size_t row, const struct models *models, struct bytes voiceprint,
                  const struct payloads *payloads, struct error *err)
{
    struct experiment *e = context;
    const enum kind kind = e->trials.corpus.labels[row].kind;
    if (kind != KIND_TARGET && kind != KIND_IMPOSTOR)
        return true;
    struct voiceprint print;
    struct samples audio = {0};
    const struct phrase blank = {.models = models, .print = &print, .threshold = e->threshold};
    const bool ok = voiceprint_unpack(&print, voiceprint, models->id, err) &&
                    payloads_decode(&audio, payloads, err) &&
                    paper_trial_run(&e->results[row], &blank, audio, kind == KIND_TARGET, err);
    voiceprint_free(&print);
    free(audio.data);
    return ok;
}

/* JSON has no NaN, which stands for a figure whose trials are absent. */
static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static bool individual_eer(double *out, const struct experiment *e, enum scope scope,
                           enum search search, bool ratio, struct error *err)
{
    const struct corpus *corpus = &e->trials.corpus;
    for (size_t i = 0; i < corpus->trial_count; i++) {
        const struct likelihoods scores = e->results[i].scores[scope][search];
        e->trials.outcomes[i] = (struct outcome){.scored = e->results[i].scored,
                                                 .score = ratio ? scores.ratio : scores.target};
    }
    const struct labelled_outcomes outcomes = {corpus->labels, e->trials.outcomes,
                                               corpus->trial_count, corpus->voiceprints.count};
    struct metrics metrics = {0};
    const bool ok = metrics_measure(&metrics, &outcomes, 0, e->trials.cli->jobs, err);
    *out = metrics.figures[FIGURE_EER_INDIVIDUAL].value;
    metrics_free(&metrics);
    return ok;
}

static bool error_rates(json_t *rows, const struct experiment *e, struct error *err)
{
    for (enum scope scope = 0; scope < SCOPES; scope++) {
        for (const struct decoder_row *d = decoders; d < decoders + COUNT(decoders); d++) {
            double ll, llr;
            if (!individual_eer(&ll, e, scope, d->search, false, err) ||
                !individual_eer(&llr, e, scope, d->search, true, err))
                return false;
            json_array_append_new(rows, json_pack("{s:s, s:s, s:o, s:o}", "decoder", d->name,
                                                  "used_for", scope ? "everything" : "target", "ll",
                                                  number(ll), "llr", number(llr)));
        }
    }
    return true;
}

static json_t *end_points(const struct experiment *e, const struct decoder_row *d, enum kind kind)
{
    double counts[3] = {0}, all = 0;
    for (size_t i = 0; i < e->trials.corpus.trial_count; i++) {
        const struct paper_trial *trial = &e->results[i];
        if (trial->scored && e->trials.corpus.labels[i].kind == kind) {
            const int apart = abs(trial->first_end[d->search] - trial->first_end[SEARCH_VITERBI]);
            counts[apart < 2 ? apart : 2] += 100;
            all++;
        }
    }
    return json_pack("{s:s, s:s, s:o, s:o, s:o}", "decoder", d->name, "trials", kind_name(kind),
                     "same", number(counts[0] / all), "one_frame", number(counts[1] / all),
                     "further", number(counts[2] / all));
}

static json_t *speedups(const struct experiment *e, const struct decoder_row *d,
                        enum subject subject)
{
    static const char *const names[SUBJECTS] = {"target", "with silence", "background"};
    struct search_cost sum = {0};
    double count = 0;
    for (size_t i = 0; i < e->trials.corpus.trial_count; i++) {
        const struct search_cost *cost = &e->results[i].costs[subject];
        count += e->results[i].costed;
        sum.states += cost->states;
        sum.frames += cost->frames;
        for (size_t search = 0; search < SEARCHES; search++) {
            sum.points[search] += cost->points[search];
            sum.cpu_ns[search] += cost->cpu_ns[search];
        }
    }
    const double n = sum.states / count, t = sum.frames / count;
    const double estimate = n * t / (2 * (t + (n - 1) * LARGEST_THRESHOLD)); /* (5) */
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o}", "model", names[subject], "decoder",
                     d->name, "states", number(n), "frames", number(t), "equation_5",
                     number(d->search == SEARCH_PAPER ? estimate : NAN), "grid_points",
                     number(sum.points[SEARCH_VITERBI] / sum.points[d->search]), "cpu_time",
                     number(sum.cpu_ns[SEARCH_VITERBI] / sum.cpu_ns[d->search]));
}

static void print_row(json_t *row, bool heading)
{
    const char *name;
    json_t *value;
    json_object_foreach(row, name, value)
    {
        if (json_is_string(value))
            printf("%-13s", heading ? name : json_string_value(value));
        else if (heading || json_is_null(value))
            printf("%12s", heading ? name : "-");
        else
            printf("%12.2f", json_real_value(value));
    }
    putchar('\n');
}

static void print_table(const char *title, json_t *rows)
{
    puts(title);
    print_row(json_array_get(rows, 0), true);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(json_array_get(rows, i), false);
}

static bool present(const struct experiment *e, struct error *err)
{
    json_t *errors = json_array(), *ends = json_array(), *costs = json_array();
    json_t *all =
        json_pack("{s:o, s:o, s:o}", "table_1", errors, "table_2", ends, "speedups", costs);
    if (!all)
        return FAIL_MEMORY(err);
    for (size_t i = 1; i < COUNT(decoders); i++)
        for (enum kind kind = KIND_TARGET; kind <= KIND_IMPOSTOR; kind++)
            json_array_append_new(ends, end_points(e, &decoders[i], kind));
    for (enum subject subject = 0; subject < SUBJECTS; subject++)
        for (size_t i = 1; i < COUNT(decoders); i++)
            json_array_append_new(costs, speedups(e, &decoders[i], subject));
    const bool ok = error_rates(errors, e, err);
    if (ok && e->trials.cli->json)
        return output_json(all, err);
    if (ok) {
        print_table("Table 1: average individual EER, in percent", errors);
        print_table("\nTable 2: the first state's end against Viterbi's, in percent of trials",
                    ends);
        print_table("\nEquation 5: times less than Viterbi, on target trials", costs);
    }
    json_decref(all);
    return ok;
}

static bool prepare(struct experiment *e, struct error *err)
{
    const struct corpus *corpus = &e->trials.corpus;
    bool present[KIND_COUNT] = {0};
    for (size_t i = 0; i < corpus->trial_count; i++)
        present[corpus->labels[i].kind] = true;
    if (!present[KIND_TARGET] || !present[KIND_IMPOSTOR])
        return FAIL(err, ERROR_INVALID, "the corpus needs trials of the kinds target and impostor");
    struct models *models = NULL;
    struct policy policy;
    const bool ok = models_load(&models, e->trials.options->models, err) &&
                    (models->whole_phrase ||
                     FAIL(err, ERROR_INVALID, "the model set's target must be whole-phrase")) &&
                    policy_default(&policy, models, err);
    models_free(models);
    if (!ok)
        return false;
    e->threshold = (float)calibration_threshold(&policy.calibration, policy.false_accept_rate);
    e->trials.probe = probe;
    e->trials.context = e;
    e->results = calloc(corpus->trial_count, sizeof *e->results);
    return e->results || FAIL_MEMORY(err);
}

bool command_paper(struct cli *cli, struct error *err)
{
    struct trial_options options = {.models = "paper"};
    const struct flag flags[] = {
        {"models", "SET", "a model set with a whole-phrase target (default: paper)",
         .text = &options.models},
        {"dictionary", "FILE", "a dictionary in CMUdict's format", .text = &options.dictionary},
        line_side_flag(&options.side),
        {0},
    };
    const struct usage usage = {
        "paper CORPUS [OPTION]...",
        "Repeats the experiments of Qi Li's \"A fast, sequential decoding algorithm with\n"
        "application to speaker verification\" on the target and impostor trials of CORPUS:\n"
        "error rates, end points and speed-ups, for each decoder.",
        "CORPUS is as for \"viv eval\". docs/paper.md has the published figures.",
        flags,
        1,
        1};
    struct experiment e = {0};
    const bool ok = cli_parse(cli, &usage, err) &&
                    (!cli_names_daemon(cli) || FAIL_USAGE(cli, err, "paper uses no daemon")) &&
                    trials_prepare(&e.trials, cli, &options, cli->operands.items[0], err) &&
                    prepare(&e, err) && trials_run_here(&e.trials, err) && present(&e, err);
    trials_free(&e.trials);
    free(e.results);
    return ok;
}
