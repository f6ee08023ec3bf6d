/* viv eval: runs a corpus, and writes its results, figures and report. */
#include "cli/commands.h"
#include "cli/metrics.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/trials.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void write_text_cell(FILE *stream, const char *text)
{
    if (output_is_formula(text))
        fputc('\'', stream);
    output_plain(stream, text);
    fputc('\t', stream);
}

static void write_results(FILE *stream, const struct trials *trials)
{
    const struct corpus *corpus = &trials->corpus;
    fputs("voiceprint\taudio\tkind\tverdict\treason\tscore\tevidence\tearly\tspeech_ms\taudio_"
          "ms\tgaussians\tbigrams\tconsulted",
          stream);
    fputs(trials->cpu_ns ? "\tcpu_us\n" : "\n", stream);
    for (size_t row = 0; row < corpus->trial_count; row++) {
        const struct outcome *outcome = &trials->outcomes[row];
        write_text_cell(stream, table_cell(corpus->trials, row, CORPUS_VOICEPRINT));
        write_text_cell(stream, table_cell(corpus->trials, row, CORPUS_AUDIO));
        fprintf(stream, "%s\t%s\t%s\t", kind_name(corpus->labels[row].kind),
                verdict_name(outcome->verdict), reason_name(outcome->reason));
        if (outcome->scored)
            fprintf(stream, "%.9g\t%.9g", outcome->score, outcome->evidence);
        else
            fputc('\t', stream);
        fprintf(stream, "\t%d\t%u\t%u\t%u\t%u\t%d", outcome->early, outcome->speech_ms,
                outcome->audio_ms, outcome->gaussians, outcome->bigrams, outcome->consulted);
        if (trials->cpu_ns)
            fputc('\t', stream);
        if (trials->cpu_ns && trials->cpu_ns[row])
            fprintf(stream, "%.0f", (double)trials->cpu_ns[row] / 1000);
        fputc('\n', stream);
    }
}

static void print_figures(const struct metrics *metrics, enum mode mode)
{
    printf("%zu trials of %zu %s\n%-24s %8s  %s\n", metrics->count, metrics->voiceprint_count,
           mode == MODE_ANSWER ? "recordings" : "voiceprints", "figure", "value", "95% interval");
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        const struct estimate *figure = &metrics->figures[i];
        if (isnan(figure->value))
            continue;
        if (figure->percent)
            printf("%-24s %7.2f%%  %.2f to %.2f\n", figure->name, figure->value, figure->low,
                   figure->high);
        else
            printf("%-24s %8.3f  %.3f to %.3f\n", figure->name, figure->value, figure->low,
                   figure->high);
    }
}

static bool print_json(const struct metrics *metrics, struct error *err)
{
    json_t *figures = json_object();
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        const struct estimate *figure = &metrics->figures[i];
        if (!isnan(figure->value))
            json_object_set_new(figures, figure->name,
                                json_pack("{s:f, s:f, s:f}", "value", figure->value, "low",
                                          figure->low, "high", figure->high));
    }
    return output_json(json_pack("{s:I, s:I, s:o}", "trials", (json_int_t)metrics->count,
                                 "voiceprints", (json_int_t)metrics->voiceprint_count, "figures",
                                 figures),
                       err);
}

/* The figures would only show a very poor verifier, where the cause is mostly a wrong option. */
static void warn_of_unscored(const struct trials *trials)
{
    size_t targets = 0, unscored = 0;
    enum reason reason = REASON_UNSURE;
    for (size_t row = 0; row < trials->corpus.trial_count; row++) {
        const bool target = trials->corpus.labels[row].kind == KIND_TARGET;
        targets += target;
        if (target && !trials->outcomes[row].scored && !unscored++)
            reason = trials->outcomes[row].reason;
    }
    if (2 * unscored > targets)
        fprintf(stderr,
                "viv: %zu of %zu targets got no score, the first as %s: check --mode, which is %s, "
                "and --side\n",
                unscored, targets, reason_name(reason), mode_name(trials->mode));
}

static bool present(const struct trials *trials, struct output_file *results,
                    struct output_file *report, struct error *err)
{
    const struct cli *cli = trials->cli;
    const struct corpus *corpus = &trials->corpus;
    const struct labelled_outcomes outcomes = {corpus->labels, trials->outcomes,
                                               corpus->trial_count, corpus->voiceprints.count};
    warn_of_unscored(trials);
    if (results->stream)
        write_results(results->stream, trials);
    struct metrics metrics = {0};
    bool ok = output_commit(results, err) &&
              metrics_measure(&metrics, &outcomes, trials->options->seed, cli->jobs, err);
    if (ok && report->stream) {
        char title[512];
        snprintf(title, sizeof title, "Evaluation of %s", cli->operands.items[0]);
        report_write(report->stream, title, &metrics);
        ok = output_commit(report, err);
    }
    if (ok && cli->json)
        ok = print_json(&metrics, err);
    else if (ok)
        print_figures(&metrics, trials->mode);
    metrics_free(&metrics);
    return ok;
}

static bool start_timing(struct trials *trials, struct error *err)
{
    if (cli_names_daemon(trials->cli))
        return FAIL(err, ERROR_INVALID, "--timed works only without a daemon");
    trials->cpu_ns = calloc(trials->corpus.trial_count + 1, sizeof *trials->cpu_ns);
    return trials->cpu_ns || FAIL_MEMORY(err);
}

bool command_eval(struct cli *cli, struct error *err)
{
    const char *results_path = NULL, *report_path = NULL;
    bool timed = false;
    struct trial_options options = {0};
    struct flag flags[3 + TRIAL_FLAG_COUNT] = {
        {"out", "FILE.tsv", "write one row for each trial, in order", .text = &results_path},
        {"report", "FILE.html", "draw DET curves and score histograms", .text = &report_path},
        {"timed", NULL, "add each target trial's CPU time to those rows", .on = &timed},
    };
    trial_flags(flags + 3, &options);
    const struct usage usage = {
        "eval CORPUS [OPTION]...",
        "Enrols the voiceprints of CORPUS/enroll.tsv, runs the calls of CORPUS/trials.tsv,\n"
        "and prints error rates. It needs no daemon; with --state or --server, the calls\n"
        "go through one, in a scratch tenant that is removed afterwards.",
        "Both lists have the columns voiceprint, audio and text. A trial's kind, such as\n"
        "target, impostor or wrong-text, is only used to count errors. A trial's text is\n"
        "its prompt with --mode digits, and the expected answer with --mode answer.\n"
        "With --mode free, the column transcript may name a text file of what was said.\n\n"
        "Example: viv eval calls/ --mode phrase --out results.tsv --report report.html",
        flags,
        1,
        1};
    struct trials trials = {0};
    struct output_file results = {0}, report = {0};
    const bool ok = cli_parse(cli, &usage, err) &&
                    trials_prepare(&trials, cli, &options, cli->operands.items[0], err) &&
                    (!timed || start_timing(&trials, err)) &&
                    output_open(&results, results_path, err) &&
                    output_open(&report, report_path, err) && trials_run(&trials, err) &&
                    present(&trials, &results, &report, err);
    output_close(&results);
    output_close(&report);
    free(trials.cpu_ns);
    trials_free(&trials);
    return ok;
}
