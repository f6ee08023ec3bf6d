/* viv import: enrols speakers from a list of recordings. The daemon knows who is enrolled, so a
 * second run goes on where the first stopped. Only --replace needs a journal for that. */
#include "cli/import.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/parallel.h"
#include "cli/progress.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NICENESS = 10 };

struct run {
    struct cli *cli;
    struct import import;
    struct import_result *results; /* one for each speaker */
    bool *replaced;                /* likewise: an earlier run has done so */
    struct client **clients;       /* one for each thread */
    const char *journal_path;
    int journal;
    struct progress progress;
};

static atomic_bool interrupted;

static void on_signal(int number)
{
    (void)number;
    interrupted = true;
}

/* A name ends in a tab, so one that a crash cut short is not taken for another. */
static bool open_journal(struct run *run, struct error *err)
{
    char *text = NULL;
    run->journal = open(run->journal_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (run->journal < 0) {
        error_from_errno(err, run->journal_path);
        return FAIL_WITHIN(err, "cannot keep a journal (name another with --journal)");
    }
    if (!text_read(&text, run->journal_path, TABLE_MAX_BYTES, err))
        return false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *end = strchr(line, '\t');
        if (end)
            *end = '\0';
        const struct group *speaker = end ? groups_find(&run->import.speakers, line) : NULL;
        if (speaker)
            run->replaced[speaker - run->import.speakers.items] = true;
    }
    free(text);
    return true;
}

static bool import_one(void *context, size_t index, unsigned thread, struct error *err)
{
    struct run *run = context;
    const struct group *speaker = &run->import.speakers.items[index];
    struct import_result *result = &run->results[index];
    const bool replace = run->import.replace && !run->replaced[index];
    if (interrupted)
        return FAIL(err, ERROR_CANCELLED, "interrupted");
    if ((!run->clients[thread] && !client_open(&run->clients[thread], run->cli, err)) ||
        !import_speaker(result, &run->import, speaker, replace, run->clients[thread], err))
        return false;
    progress_step(&run->progress, 1);
    return !replace || result->fate != IMPORT_ENROLLED ||
           dprintf(run->journal, "\n%s\t", speaker->name) > 0 || FAIL_ERRNO(err, run->journal_path);
}

static void write_problem(FILE *report, json_t *list, const struct run *run, size_t index,
                          const struct import_problem *problem)
{
    const bool refused = run->results[index].fate == IMPORT_REFUSED;
    const char *speaker = run->import.speakers.items[index].name;
    const char *audio =
        problem->row == SIZE_MAX ? "" : import_cell(&run->import, problem->row, IMPORT_AUDIO);
    if (report) {
        const char *cells[] = {speaker, refused ? "no" : "yes", audio, problem->reason,
                               problem->detail};
        for (size_t i = 0; i < COUNT(cells); i++) {
            output_cell(report, cells[i]);
            fputs(i + 1 < COUNT(cells) ? "," : "\r\n", report);
        }
    } else if (!run->cli->json) {
        const char *parts[] = {speaker, refused ? "refused" : "enrolled, but",
                               *problem->detail ? "" : audio, problem->reason, problem->detail};
        for (size_t i = 0; i < COUNT(parts); i++) {
            fputs(i && *parts[i] ? ": " : "", stdout);
            output_plain(stdout, parts[i]);
        }
        putchar('\n');
    }
    json_array_append_new(list,
                          json_pack("{s:s, s:b, s:s, s:s, s:o}", "speaker", speaker, "enrolled",
                                    !refused, "audio", audio, "reason", problem->reason, "detail",
                                    output_string(problem->detail)));
}

/* The mark makes a spreadsheet read the report as UTF-8. */
static bool sum_up(struct run *run, struct output_file *report, bool finished, struct error *err)
{
    json_int_t fates[IMPORT_REFUSED + 1] = {0};
    json_t *list = run->cli->json ? json_array() : NULL;
    if (report->stream)
        fputs("\xef\xbb\xbfspeaker,enrolled,audio,reason,detail\r\n", report->stream);
    for (size_t i = 0; i < run->import.speakers.count; i++) {
        const struct buffer *problems = &run->results[i].problems;
        fates[run->results[i].fate]++;
        for (size_t at = 0; run->results[i].fate != IMPORT_NOT_TRIED && at < problems->size;
             at += sizeof(struct import_problem))
            write_problem(report->stream, list, run, i, (const void *)(problems->data + at));
    }
    json_t *summary =
        json_pack("{s:I, s:I, s:I, s:I, s:o*}", "enrolled", fates[IMPORT_ENROLLED],
                  "already_enrolled", fates[IMPORT_PRESENT], "refused", fates[IMPORT_REFUSED],
                  "left", fates[IMPORT_NOT_TRIED], "problems", list);
    if (finished && fates[IMPORT_REFUSED] > 0)
        run->cli->exit_code = EXIT_REJECT;
    if (run->cli->json && !finished) /* the error is then the one object printed */
        json_decref(summary);
    else if (!output_fields(summary, run->cli->json, err))
        return false;
    return output_commit(report, err);
}

/* The first signal lets the enrolments in flight finish, and a second ends the process. */
static bool import_all(struct run *run, struct output_file *report, struct error *err)
{
    const struct sigaction gently = {.sa_handler = on_signal,
                                     .sa_flags = SA_RESETHAND | SA_RESTART};
    const size_t count = run->import.speakers.count;
    run->results = calloc(count, sizeof *run->results);
    run->replaced = calloc(count, sizeof *run->replaced);
    run->clients = calloc(run->cli->jobs, sizeof *run->clients);
    if (!run->results || !run->replaced || !run->clients)
        return FAIL_MEMORY(err);
    if (!client_open(&run->clients[0], run->cli, err) ||
        (run->import.replace && !open_journal(run, err)))
        return false;
    sigaction(SIGINT, &gently, NULL);
    sigaction(SIGTERM, &gently, NULL);
    setpriority(PRIO_PROCESS, 0, NICENESS); /* it may share the daemon's machine */

    struct error stop;
    progress_start(&run->progress, run->cli, "importing", count);
    const bool finished = parallel_for(count, run->cli->jobs, import_one, run, &stop);
    progress_end(&run->progress);
    if (finished && run->import.replace)
        unlink(run->journal_path);
    return sum_up(run, report, finished, err) &&
           (finished || FAIL(err, stop.code, "%s; run the same command to go on", stop.message));
}

static void run_free(struct run *run)
{
    for (size_t i = 0; run->results && i < run->import.speakers.count; i++)
        buffer_release(&run->results[i].problems);
    for (size_t i = 0; run->clients && i < run->cli->jobs; i++)
        client_free(run->clients[i]);
    if (run->journal >= 0)
        close(run->journal);
    free(run->results);
    free(run->replaced);
    free(run->clients);
    import_free(&run->import);
}

static bool check_options(struct run *run, const char *mode, struct error *err)
{
    struct import *import = &run->import;
    if (!mode_choose(&import->mode, run->cli, mode, err) ||
        !line_plain(&(struct line){0}, run->cli, import->defaults[IMPORT_SIDE], err))
        return false;
    return import->mode != MODE_ANSWER ||
           FAIL_USAGE(run->cli, err, "answers have no voiceprint: see viv questions");
}

bool command_import(struct cli *cli, struct error *err)
{
    struct run run = {.cli = cli, .import.mode = MODE_FREE, .journal = -1};
    const char *mode = NULL, *report_path = NULL, **defaults = run.import.defaults;
    const struct flag flags[] = {
        {"mode", "MODE", "what the recordings hold: free (the default), phrase or digits",
         .text = &mode},
        line_side_flag(&defaults[IMPORT_SIDE]),
        {"text", "WORDS", "the pass-phrase, if it is in English", .text = &defaults[IMPORT_TEXT]},
        {"language", "CODE", "of the transcripts, such as es (default: en)",
         .text = &defaults[IMPORT_LANGUAGE]},
        consent_flag(&defaults[IMPORT_CONSENT]),
        {"group", "GROUP", "add the speakers to this group", .text = &defaults[IMPORT_GROUP]},
        {"report", "FILE", "write what was refused, and why, as CSV", .text = &report_path},
        {"replace", NULL, "enrol over present voiceprints", .on = &run.import.replace},
        {"journal", "FILE", "where --replace notes its progress (default: LIST.journal)",
         .text = &run.journal_path},
        {0},
    };
    const struct usage usage = {
        "import LIST [OPTION]...",
        "Enrols speakers from existing recordings. LIST is a CSV or TSV file with a row for\n"
        "each recording, and the columns speaker and audio. The column transcript may name a\n"
        "text file of the speaker's words. The columns side, text, language, consent and group\n"
        "override the options of those names. Paths start from LIST's folder.\n"
        "Whoever is enrolled already is skipped, so after an interruption run it again.",
        "Exits with 0 if all are enrolled, 1 if some were refused, 64 or more for errors.\n\n"
        "Example: viv --state /var/lib/vivd import calls.csv --side left --report refused.csv",
        flags,
        1,
        1};
    struct output_file report = {0};
    char journal[PATH_MAX + sizeof ".journal"];
    bool ok = cli_parse_client(cli, &usage, err) && check_options(&run, mode, err) &&
              import_read(&run.import, cli->operands.items[0], err);
    if (ok && !run.journal_path) {
        snprintf(journal, sizeof journal, "%s.journal", cli->operands.items[0]);
        run.journal_path = journal;
    }
    ok = ok && output_open(&report, report_path, err) && import_all(&run, &report, err);
    output_close(&report);
    run_free(&run);
    return ok;
}
