#include "cli/trials.h"

#include "base/text.h"
#include "call/digits.h"
#include "cli/transcripts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void trial_flags(struct flag flags[TRIAL_FLAG_COUNT], struct trial_options *options)
{
    const struct flag all[TRIAL_FLAG_COUNT] = {
        {"mode", "MODE",
         options->mode ? "free, the default, since words count in no other"
                       : "what callers say: phrase (the default), digits, answer or free",
         .text = &options->mode},
        {"decoder", "NAME", "sequential (the default), viterbi, paper or beam",
         .text = &options->decoder},
        {"scorer", "NAME", "for free speech: both (the default), gmm or network",
         .text = &options->scorer},
        {"false-accept", "RATE", "low, medium (the default), high, highest, or a rate such as 0.1%",
         .text = &options->false_accept},
        {"models", "SET", "a model set's name or folder", .text = &options->models},
        {"embedding-model", "FILE", "ask this ONNX network about doubtful calls",
         .text = &options->embedding_model},
        {"network-alone", NULL, "score every call by that network alone, with no verdict",
         .on = &options->network_alone},
        {"calibration", "FILE", "use this in place of the model set's own",
         .text = &options->calibration},
        {"dictionary", "FILE", "a dictionary in CMUdict's format", .text = &options->dictionary},
        {"no-early", NULL, "hear every call to its end", .on = &options->no_early},
        {"no-words", NULL, "ignore the transcripts of free speech", .on = &options->no_words},
        {"fusion", "FILE", "from viv fuse, in place of the model set's own",
         .text = &options->fusion},
        line_side_flag(&options->side),
        {"codec", "NAME", "send the trials as ulaw, alaw or opus (default: pcm)",
         .text = &options->codec},
        {"bitrate", "KBPS", "for Opus (default: 12)", .number = &options->bitrate},
        {"loss", "PERCENT", "lose this many of the trials' 20 ms packets", .text = &options->loss},
        {"code-takes", NULL, "send the enrolment takes through the codec too",
         .on = &options->code_takes},
        {"seed", "N", "for the losses and the bootstrap (default: 0)", .count = &options->seed},
    };
    memcpy(flags, all, sizeof all);
}

static bool parse_loss(double *share, const char *text, struct error *err)
{
    char number[32];
    snprintf(number, sizeof number, "%.*s", (int)strcspn(text, "%"), text);
    if (!text_number(share, number, err) || *share < 0 || *share > 100)
        return FAIL(err, ERROR_INVALID, "--loss is a percentage from 0 to 100, not \"%s\"", text);
    *share /= 100;
    return true;
}

static bool choose_lines(struct trials *out, struct cli *cli, struct error *err)
{
    static const char *const names[] = {"pcm", "ulaw", "alaw", "opus"};
    static const enum encoding encodings[] = {ENCODING_PCM16, ENCODING_ULAW, ENCODING_ALAW,
                                              ENCODING_OPUS};
    const struct trial_options *options = out->options;
    size_t codec = 0;
    if (!line_plain(&out->take_line, cli, options->side, err) ||
        (options->codec &&
         !cli_choose(&codec, cli, "--codec", options->codec, names, COUNT(names), err)))
        return false;
    if (options->bitrate != 0 && encodings[codec] != ENCODING_OPUS)
        return FAIL(err, ERROR_INVALID, "--bitrate needs --codec opus");
    /* The two units' ranges don't overlap, so 12000 can only mean 12. */
    const double given = options->bitrate != 0 ? options->bitrate : 12;
    const double bitrate = given < 1000 ? 1000 * given : given;
    if (bitrate < 6000 || bitrate > 128000)
        return FAIL(err, ERROR_INVALID, "--bitrate lies between 6 and 128 kb/s");
    out->trial_line = (struct line){out->take_line.side, encodings[codec], (unsigned)bitrate,
                                    .seed = options->seed};
    if (options->code_takes)
        out->take_line = out->trial_line;
    if (out->mode == MODE_FREE)
        out->take_line.talk_seconds = LINE_MAX_SECONDS;
    return !options->loss || parse_loss(&out->trial_line.loss, options->loss, err);
}

static bool choose_scorer(struct trials *out, struct cli *cli, struct error *err)
{
    if (out->mode != MODE_FREE || cli_names_daemon(cli))
        return FAIL(err, ERROR_INVALID, "--scorer needs --mode free, and no daemon");
    return scorer_parse(&out->scorer, out->options->scorer, err);
}

static bool check_options(struct trials *out, struct cli *cli, struct error *err)
{
    const struct trial_options *options = out->options;
    if (!mode_choose(&out->mode, cli, options->mode, err) ||
        (options->scorer && !choose_scorer(out, cli, err)) ||
        (options->decoder && !search_parse(&(enum search){0}, options->decoder, err)) ||
        (options->false_accept && !policy_parse_rate(&(double){0}, options->false_accept, err)) ||
        !choose_lines(out, cli, err))
        return false;
    if (out->mode == MODE_ANSWER && (options->calibration || options->false_accept))
        return FAIL(err, ERROR_INVALID, "--calibration and --false-accept don't apply to answers");
    if (options->network_alone && !options->embedding_model)
        return FAIL(err, ERROR_INVALID, "--network-alone needs --embedding-model");
    if (options->embedding_model && (out->mode == MODE_ANSWER || cli_names_daemon(cli)))
        return FAIL(err, ERROR_INVALID,
                    "--embedding-model is for the modes that verify a voice, without a daemon");
    if (cli_names_daemon(cli) && (options->models || options->calibration || options->dictionary ||
                                  options->fusion || options->no_early || out->trial_line.loss > 0))
        return FAIL(err, ERROR_INVALID,
                    "--models, --calibration, --dictionary, --fusion, --no-early and --loss "
                    "work only without a daemon");
    return true;
}

size_t trials_enrolments(const struct trials *trials)
{
    return trials->mode == MODE_ANSWER ? 0 : trials->corpus.voiceprints.count;
}

bool trials_use_words(const struct trials *trials)
{
    return trials->mode == MODE_FREE && !trials->options->no_words;
}

bool trials_transcript(char **out, const struct trials *trials, const struct table *list,
                       size_t row, struct error *err)
{
    return trials_use_words(trials) ? transcript_read_row(out, list, row, err)
                                    : transcript_read(out, NULL, err);
}

size_t trials_phrase_row(const struct trials *trials, const struct group *voiceprint)
{
    for (size_t i = 0; i < voiceprint->count; i++)
        if (*table_cell(trials->corpus.takes, voiceprint->rows[i], CORPUS_TEXT))
            return voiceprint->rows[i];
    return voiceprint->rows[0];
}

static bool check_phrase(const struct trials *trials, const struct group *voiceprint,
                         struct error *err)
{
    const struct table *takes = trials->corpus.takes;
    const char *phrase = table_cell(takes, trials_phrase_row(trials, voiceprint), CORPUS_TEXT);
    for (size_t i = 0; i < voiceprint->count; i++) {
        const char *text = table_cell(takes, voiceprint->rows[i], CORPUS_TEXT);
        if (i == ENROLMENT_MAX_TAKES)
            error_set(err, ERROR_INVALID, "\"%s\" has more than %d takes", voiceprint->name,
                      ENROLMENT_MAX_TAKES);
        else if (trials->mode == MODE_PHRASE && *text && !text_alike(text, phrase))
            error_set(err, ERROR_INVALID, "the takes of \"%s\" say both \"%s\" and \"%s\"",
                      voiceprint->name, phrase, text);
        else
            continue;
        return FAIL_AT_ROW(takes, voiceprint->rows[i], err);
    }
    return true;
}

/* A missing file should not wait for an hour's work to be noticed. */
static bool check_file(const struct table *list, size_t row, size_t column, struct error *err)
{
    char *path = NULL;
    if (!table_path(&path, list, row, column, err))
        return false;
    const bool ok = !access(path, R_OK) || FAIL_ERRNO(err, path);
    free(path);
    return ok || FAIL_AT_ROW(list, row, err);
}

static bool check_transcripts(const struct table *list, struct error *err)
{
    for (size_t row = 0; row < table_rows(list); row++)
        if (*table_cell(list, row, CORPUS_TRANSCRIPT) &&
            !check_file(list, row, CORPUS_TRANSCRIPT, err))
            return false;
    return true;
}

static bool check_digits(const struct table *list, struct error *err)
{
    char digits[DIGITS_SIZE];
    for (size_t row = 0; row < table_rows(list); row++)
        if (!digits_parse(digits, table_cell(list, row, CORPUS_TEXT), err))
            return FAIL_AT_ROW(list, row, err);
    return true;
}

static bool check_corpus(const struct trials *trials, struct error *err)
{
    const struct corpus *corpus = &trials->corpus;
    bool ok = trials->mode != MODE_DIGITS ||
              (check_digits(corpus->takes, err) && check_digits(corpus->trials, err));
    for (size_t i = 0; ok && i < trials_enrolments(trials); i++)
        ok = check_phrase(trials, &corpus->voiceprints.items[i], err);
    for (size_t row = 0; ok && corpus->takes && row < table_rows(corpus->takes); row++)
        ok = check_file(corpus->takes, row, CORPUS_AUDIO, err);
    for (size_t i = 0; ok && i < corpus->recordings.count; i++)
        ok = check_file(corpus->trials, corpus->recordings.items[i].rows[0], CORPUS_AUDIO, err);
    return ok && (!trials_use_words(trials) || (check_transcripts(corpus->takes, err) &&
                                                check_transcripts(corpus->trials, err)));
}

bool trials_prepare(struct trials *out, struct cli *cli, const struct trial_options *options,
                    const char *folder, struct error *err)
{
    *out = (struct trials){.cli = cli, .options = options};
    if (!check_options(out, cli, err)) {
        cli_blame_usage(cli);
        return false;
    }
    if (!corpus_read(&out->corpus, folder, out->mode != MODE_ANSWER, err) ||
        !check_corpus(out, err))
        return false;
    out->outcomes = calloc(out->corpus.trial_count, sizeof *out->outcomes);
    return out->outcomes || FAIL_MEMORY(err);
}

void trials_free(struct trials *trials)
{
    corpus_free(&trials->corpus);
    free(trials->outcomes);
}

bool trials_run(struct trials *trials, struct error *err)
{
    return cli_names_daemon(trials->cli) ? trials_run_in_daemon(trials, err)
                                         : trials_run_here(trials, err);
}

static bool send_row(struct payloads *out, const struct line *line, const struct table *list,
                     size_t row, struct error *err)
{
    *out = (struct payloads){0};
    char *path = NULL;
    const bool ok = table_path(&path, list, row, CORPUS_AUDIO, err) &&
                    (line_send_file(out, line, path, err) || FAIL_AT_ROW(list, row, err));
    free(path);
    return ok;
}

bool trials_send_take(struct payloads *out, const struct trials *trials, size_t row,
                      struct error *err)
{
    return send_row(out, &trials->take_line, trials->corpus.takes, row, err);
}

bool trials_send_trial(struct payloads *out, const struct trials *trials, size_t row,
                       struct error *err)
{
    return send_row(out, &trials->trial_line, trials->corpus.trials, row, err);
}
