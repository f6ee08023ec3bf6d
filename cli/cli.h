/* What the subcommands of `viv` share: the command line, its help, and exit codes. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "base/error.h"

#include <stddef.h>

/* Failures exit with the codes of <sysexits.h>, from 64 up. */
enum { EXIT_REJECT = 1, EXIT_INCONCLUSIVE = 2 };

struct words {
    char **items; /* point into argv */
    size_t count;
};

struct cli {
    /* These options may stand before or after the command's name. */
    const char *state, *server, *token_file;
    const char *tls_ca, *tls_certificate, *tls_key;
    bool tls, json, quiet;
    unsigned jobs; /* threads for long work: one per core unless given */

    const char *command;   /* NULL until it is known */
    struct words operands; /* what cli_parse() has not consumed */
    int exit_code;         /* set it where the error's own code, or success, would mislead */
};

enum { FLAG_MAX_REPEATS = 64 };

struct repeated {
    const char *items[FLAG_MAX_REPEATS];
    size_t count;
};

/* A long option. Set one of the five pointers; its target keeps its value if the flag is absent. */
struct flag {
    const char *name;  /* without the dashes */
    const char *value; /* for the help, such as "FILE"; NULL with `on` */
    const char *help;
    bool *on;
    const char **text;
    unsigned *count;
    double *number;
    struct repeated *list;
    bool required; /* with `text` */
};

struct usage {
    const char *synopsis;     /* after "viv ": "eval CORPUS [OPTION]..." */
    const char *about;        /* above the options, with its own line breaks */
    const char *notes;        /* below them, or NULL */
    const struct flag *flags; /* up to one with no name */
    size_t min_operands, max_operands;
};

/* Takes the options out of `cli->operands`. On --help it prints the help and exits. */
bool cli_parse(struct cli *cli, const struct usage *usage, struct error *err);

/* The same, for a command that cannot do without the daemon. */
bool cli_parse_client(struct cli *cli, const struct usage *usage, struct error *err);

bool cli_names_daemon(const struct cli *cli);

/* Finds `text` among `names`, in any case. A miss is a usage error that lists them. */
bool cli_choose(size_t *index, struct cli *cli, const char *what, const char *text,
                const char *const *names, size_t count, struct error *err);

/* For `return FAIL_USAGE(cli, err, …)`: the command line is at fault. */
#define FAIL_USAGE(cli, err, ...) (cli_blame_usage(cli), FAIL(err, ERROR_INVALID, __VA_ARGS__))
void cli_blame_usage(struct cli *cli);

#endif
