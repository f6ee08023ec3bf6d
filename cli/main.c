/* viv: finds the subcommand, runs it, and turns its error into a message and an exit code. */
#include "base/bytes.h"
#include "base/dumps.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/parallel.h"
#include "config.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>

static const struct command {
    const char *name;
    bool (*run)(struct cli *cli, struct error *err);
    const char *summary;
} commands[] = {
    {"enroll", command_enroll, "enrol a speaker from recordings of a pass-phrase or digits"},
    {"import", command_import, "enrol many speakers from a list of call recordings"},
    {"questions", command_questions, "set a speaker's questions and secret answers"},
    {"begin", command_begin, "start a verification, and show what to ask"},
    {"verify", command_verify, "check a recording against a speaker's voiceprint"},
    {"identify", command_identify, "find which member of a group speaks in a recording"},
    {"groups", command_groups, "look after groups of speakers, and watch lists"},
    {"speakers", command_speakers, "list, show, unlock, delete or opt out speakers"},
    {"tokens", command_tokens, "list, create or revoke tokens"},
    {"tenants", command_tenants, "list, create or delete tenants"},
    {"status", command_status, "show the daemon's load and settings"},
    {"load", command_load, "keep many calls going, and measure latency and cost"},
    {"capacity", command_capacity, "find the most calls at once that the daemon bears"},
    {"audit", command_audit, "search and export the audit trail"},
    {"export", command_export, "write out all that is held on one person"},
    {"backup", command_backup, "copy the database while calls go on"},
    {"check", command_check, "check the database, or a backup, for damage"},
    {"restore", command_restore, "make a state folder from a backup"},
    {"rotate-key", command_rotate_key, "replace the master key"},
    {"move", command_move, "move the store from SQLite to PostgreSQL"},
    {"top", command_top, "watch the daemon's load, latency and verdicts, live"},
    {"eval", command_eval, "measure error rates on a corpus"},
    {"eval-groups", command_eval_groups, "measure identification and watch lists on a corpus"},
    {"calibrate", command_calibrate, "fit scores and thresholds to labelled calls"},
    {"fuse", command_fuse, "train the fusion of voice and words on labelled calls"},
    {"explain", command_explain, "draw how one call is judged"},
    {"paper", command_paper, "repeat the experiments of Li's paper on a corpus"},
    {"compare", command_compare, "repeat Garcia-Romero's comparison of voice, words and fusions"},
    {"segment", command_segment, "print a recording's speech, silence and speaker turns"},
    {"phones", command_phones, "show how a phrase's text will be pronounced"},
    {"train", command_train, "train a model set from recordings of many speakers"},
};

static const char notes[] =
    "Run \"viv COMMAND --help\" for a command's own options.\n\n"
    "Exit codes: 0 success or accept, 1 reject, 2 inconclusive, 64 wrong usage,\n"
    "65 bad input, 66 not found, 69 daemon unreachable, 70 internal error,\n"
    "73 already exists, 75 busy (try again), 77 not allowed.";

static int exit_code(enum error_code code)
{
    switch (code) {
    case ERROR_INVALID:
    case ERROR_PRECONDITION:
    case ERROR_CORRUPT:
        return EX_DATAERR;
    case ERROR_NOT_FOUND:
        return EX_NOINPUT;
    case ERROR_UNAVAILABLE:
        return EX_UNAVAILABLE;
    case ERROR_EXISTS:
        return EX_CANTCREAT;
    case ERROR_CANCELLED:
    case ERROR_DEADLINE:
    case ERROR_EXHAUSTED:
    case ERROR_ABORTED:
        return EX_TEMPFAIL;
    case ERROR_DENIED:
    case ERROR_UNAUTHENTICATED:
        return EX_NOPERM;
    default:
        return EX_SOFTWARE;
    }
}

static bool dispatch(struct cli *cli, struct error *err)
{
    char about[4096] =
        "Enrols and verifies speakers, and measures how well that works.\n\nCommands:";
    for (size_t i = 0, used = strlen(about); i < COUNT(commands); i++, used = strlen(about))
        snprintf(about + used, sizeof about - used, "\n  %-12s%s", commands[i].name,
                 commands[i].summary);
    bool version = false;
    const struct flag flags[] = {{"version", NULL, "show the version", .on = &version}, {0}};
    const struct usage usage = {
        "[OPTION]... COMMAND [ARGUMENT]...", about, notes, flags, 0, SIZE_MAX};
    if (!cli_parse(cli, &usage, err))
        return false;
    if (version) {
        puts("viv " PACKAGE_VERSION);
        return true;
    }
    if (!cli->operands.count)
        return FAIL_USAGE(cli, err, "a command is missing");
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (!strcmp(cli->operands.items[0], commands[i].name)) {
            cli->command = commands[i].name;
            cli->operands = (struct words){cli->operands.items + 1, cli->operands.count - 1};
            return commands[i].run(cli, err);
        }
    }
    return FAIL_USAGE(cli, err, "unknown command \"%s\"", cli->operands.items[0]);
}

int main(int argc, char **argv)
{
    struct cli cli = {.jobs = parallel_cores(), .operands = {argv + 1, (size_t)argc - 1}};
    struct error err = {0};
    dumps_forbid();
    if (dispatch(&cli, &err) &&
        (!fflush(stdout) || FAIL(&err, ERROR_INTERNAL, "standard output: %m")))
        return cli.exit_code;

    const int code = cli.exit_code >= EX_USAGE ? cli.exit_code : exit_code(err.code);
    fputs("viv: ", stderr);
    output_plain(stderr, err.message);
    fputc('\n', stderr);
    if (code == EX_USAGE)
        fprintf(stderr, "Try \"viv %s%s--help\".\n", cli.command ? cli.command : "",
                cli.command ? " " : "");
    if (cli.json)
        output_json(json_pack("{s:o, s:i}", "error", output_string(err.message), "exit_code", code),
                    &err);
    return code;
}
