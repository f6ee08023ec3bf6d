#include "cli/pairs.h"

#include "cli/parallel.h"
#include "cli/transcripts.h"

#include <stdlib.h>
#include <string.h>

struct flag pairs_voice_flag(const char **results)
{
    return (struct flag){"voice", "FILE.tsv", "reuse the results of viv eval --no-words --no-early",
                         .text = results};
}

static bool read_results(struct trials *trials, const char *path, struct error *err)
{
    enum { SCORE, KIND, BIGRAMS };
    static const struct table_column columns[] = {
        {"score", true}, {"kind", true}, {"bigrams", false}};
    const struct corpus *corpus = &trials->corpus;
    struct table *table = NULL;
    if (!table_read(&table, path, columns, COUNT(columns), err))
        return false;
    bool ok = table_rows(table) == corpus->trial_count ||
              FAIL(err, ERROR_INVALID, "%s has %zu rows for %zu trials", path, table_rows(table),
                   corpus->trial_count);
    for (size_t row = 0; ok && row < corpus->trial_count; row++) {
        double score = 0;
        const bool scored = *table_cell(table, row, SCORE);
        if (kind_parse(table_cell(table, row, KIND)) != corpus->labels[row].kind)
            ok = FAIL(err, ERROR_INVALID, "the kind is not that of the corpus's trial");
        else if (strtol(table_cell(table, row, BIGRAMS), NULL, 10) > 0)
            ok = FAIL(err, ERROR_INVALID, "words are in this score: use viv eval --no-words");
        ok = ok ? !scored || table_number(&score, table, row, SCORE, err)
                : FAIL_AT_ROW(table, row, err);
        trials->outcomes[row] = (struct outcome){.scored = scored, .score = (float)score};
    }
    table_free(table);
    return ok;
}

static void add_recording(struct pairs *pairs, const struct group *recording)
{
    const struct trial *labels = pairs->trials.corpus.labels;
    size_t caller = SIZE_MAX;
    for (size_t i = 0; i < recording->count; i++)
        if (labels[recording->rows[i]].kind == KIND_TARGET)
            caller = labels[recording->rows[i]].voiceprint;
    for (size_t i = 0; i < recording->count; i++) {
        const size_t row = recording->rows[i];
        const struct outcome *voice = &pairs->trials.outcomes[row];
        if (labels[row].kind != KIND_TARGET && labels[row].kind != KIND_IMPOSTOR)
            continue;
        pairs->unscored += !voice->scored;
        if (!voice->scored)
            continue;
        pairs->items[pairs->count] = (struct pair){row, labels[row].voiceprint, .caller = caller};
        pairs->labels[pairs->count] = labels[row];
        pairs->examples[pairs->count++] =
            (struct fusion_example){{voice->score, 0}, labels[row].kind == KIND_TARGET};
    }
}

static bool check_columns(const struct corpus *corpus, const char *folder, struct error *err)
{
    return (table_has(corpus->takes, CORPUS_TRANSCRIPT) &&
            table_has(corpus->trials, CORPUS_TRANSCRIPT) &&
            table_has(corpus->trials, CORPUS_KIND)) ||
           FAIL(err, ERROR_INVALID,
                "%s: both lists need a \"transcript\" column, and the trials a \"kind\"", folder);
}

bool pairs_hear(struct pairs *out, struct cli *cli, struct trial_options *options,
                const char *results, struct error *err)
{
    struct trials *trials = &out->trials;
    const char *folder = cli->operands.items[0];
    *out = (struct pairs){0};
    options->no_words = true;
    options->no_early = options->no_early || !cli_names_daemon(cli);
    if (!trials_prepare(trials, cli, options, folder, err) ||
        (trials->mode != MODE_FREE && !FAIL_USAGE(cli, err, "words count only in --mode free")) ||
        !check_columns(&trials->corpus, folder, err) ||
        !(results ? read_results(trials, results, err) : trials_run(trials, err)))
        return false;
    const size_t most = trials->corpus.trial_count;
    out->items = calloc(most, sizeof *out->items);
    out->labels = calloc(most, sizeof *out->labels);
    out->examples = calloc(most, sizeof *out->examples);
    out->scores = calloc(most, sizeof *out->scores);
    if (!out->items || !out->labels || !out->examples || !out->scores)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < trials->corpus.recordings.count; i++)
        add_recording(out, &trials->corpus.recordings.items[i]);
    return true;
}

void pairs_free(struct pairs *pairs)
{
    trials_free(&pairs->trials);
    free(pairs->items);
    free(pairs->labels);
    free(pairs->examples);
    free(pairs->scores);
}

struct reading {
    struct pairs *pairs;
    struct idiolects idiolects;
    bool strangers;
};

/* The member of the background that a trial is scored without, or else the number of members. */
static size_t absentee(const struct reading *reading, const struct pair *pair)
{
    const struct idiolects *idiolects = &reading->idiolects;
    const bool absent = reading->strangers && pair->caller != pair->claimed;
    size_t member = 0;
    while (member < idiolects->fit && member < BACKGROUND_MAX_SPEAKERS &&
           !(absent && idiolects->by_merit[member] == pair->caller))
        member++;
    return member;
}

static bool score_words(struct reading *reading, size_t index, const struct background *background,
                        struct error *err)
{
    struct pair *pair = &reading->pairs->items[index];
    struct bigrams heard = {0};
    char *text = NULL;
    const bool ok =
        transcript_read_row(&text, reading->pairs->trials.corpus.trials, pair->row, err) &&
        bigrams_count(&heard, text, strlen(text), err);
    pair->words = idiolect_score(background, &reading->idiolects.speakers[pair->claimed], &heard);
    reading->pairs->examples[index].inputs[FUSION_WORDS] = idiolect_evidence(pair->words);
    bigrams_free(&heard);
    free(text);
    return ok;
}

/* Scores the trials that share one absentee, and so one background. */
static bool read_round(void *context, size_t member, unsigned thread, struct error *err)
{
    (void)thread;
    struct reading *reading = context;
    const struct idiolects *idiolects = &reading->idiolects;
    const size_t absent = member < idiolects->fit ? idiolects->by_merit[member] : SIZE_MAX;
    struct background *background = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < reading->pairs->count; i++)
        if (absentee(reading, &reading->pairs->items[i]) == member)
            ok = (background || idiolects_background(&background, idiolects, absent, err)) &&
                 score_words(reading, i, background, err);
    background_release(background);
    return ok;
}

bool pairs_read_words(struct pairs *pairs, double share, bool strangers, struct error *err)
{
    struct reading reading = {pairs, .strangers = strangers};
    const bool ok =
        idiolects_read(&reading.idiolects, &pairs->trials.corpus, share, err) &&
        (reading.idiolects.fit >= BACKGROUND_MIN_OTHERS + 2 ||
         FAIL(err, ERROR_INVALID, "it takes %d voiceprints with %d words each, and there are %zu",
              BACKGROUND_MIN_OTHERS + 2, IDIOLECT_MIN_ENROLLED, reading.idiolects.fit)) &&
        parallel_for(BACKGROUND_MAX_SPEAKERS + 1, pairs->trials.cli->jobs, read_round, &reading,
                     err);
    idiolects_free(&reading.idiolects);
    return ok;
}

bool pairs_train_without(struct fusion *out, const struct pairs *pairs, struct fusion_kernel kernel,
                         size_t speaker, struct error *err)
{
    struct fusion_example *kept = calloc(pairs->count + 1, sizeof *kept);
    size_t count = 0;
    *out = (struct fusion){0};
    if (!kept)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < pairs->count; i++)
        if (pairs->items[i].claimed != speaker && pairs->items[i].caller != speaker)
            kept[count++] = pairs->examples[i];
    const bool ok =
        fusion_train(out, kernel, kept, count, err) ||
        FAIL_WITHIN(err, "without \"%s\"", pairs->trials.corpus.voiceprints.items[speaker].name);
    free(kept);
    return ok;
}

struct folds {
    struct pairs *pairs;
    struct fusion_kernel kernel;
};

static bool fold(void *context, size_t speaker, unsigned thread, struct error *err)
{
    (void)thread;
    const struct folds *folds = context;
    struct pairs *pairs = folds->pairs;
    struct fusion fusion = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < pairs->count; i++) {
        if (pairs->items[i].claimed != speaker)
            continue;
        const double *inputs = pairs->examples[i].inputs;
        ok = fusion.supports || pairs_train_without(&fusion, pairs, folds->kernel, speaker, err);
        if (ok)
            pairs->scores[i] =
                (float)fusion_distance(&fusion, inputs[FUSION_VOICE], inputs[FUSION_WORDS]);
    }
    fusion_free(&fusion);
    return ok;
}

bool pairs_leave_one_out(struct pairs *pairs, struct fusion_kernel kernel, struct error *err)
{
    return parallel_for(pairs->trials.corpus.voiceprints.count, pairs->trials.cli->jobs, fold,
                        &(struct folds){pairs, kernel}, err);
}

bool pairs_measure(struct metrics *out, const struct pairs *pairs, struct error *err)
{
    const struct trials *trials = &pairs->trials;
    struct outcome *outcomes = calloc(pairs->count + 1, sizeof *outcomes);
    *out = (struct metrics){0};
    if (!outcomes)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < pairs->count; i++)
        outcomes[i] = (struct outcome){.scored = true, .score = pairs->scores[i]};
    const struct labelled_outcomes labelled = {pairs->labels, outcomes, pairs->count,
                                               trials->corpus.voiceprints.count};
    const bool ok =
        metrics_measure(out, &labelled, trials->options->seed, trials->cli->jobs, err) &&
        ((out->kind_counts[KIND_TARGET] && out->kind_counts[KIND_IMPOSTOR]) ||
         FAIL(err, ERROR_INVALID, "the corpus needs both target and impostor trials with scores"));
    free(outcomes);
    return ok;
}

double pairs_misses(const struct metrics *metrics)
{
    struct sweep sweep;
    sweep_start(&sweep, metrics->trials, metrics->count, NULL, KIND_IMPOSTOR);
    while (sweep.false_accept > 0.01 && sweep_step(&sweep))
        continue;
    return 100 * sweep.miss;
}
