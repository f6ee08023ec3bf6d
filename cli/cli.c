#include "cli/cli.h"

#include "base/text.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sysexits.h>

enum { MAX_FLAGS = 48, FIRST_FLAG = 256, HELP_COLUMN = 26, HELP_WIDTH = 80 };

void cli_blame_usage(struct cli *cli)
{
    cli->exit_code = EX_USAGE;
}

bool cli_names_daemon(const struct cli *cli)
{
    return cli->state || cli->server || cli->token_file;
}

static void print_flags(const char *title, const struct flag *flags)
{
    if (flags && flags->name)
        printf("\n%s:\n", title);
    for (const struct flag *flag = flags; flag && flag->name; flag++) {
        int column = printf("  --%s %s", flag->name, flag->value ? flag->value : "");
        for (const char *word = flag->help; *word; word += strspn(word, " ")) {
            const int size = (int)strcspn(word, " ");
            if (column + 1 + size > HELP_WIDTH)
                column = printf("\n") - 1;
            column +=
                printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", size, word);
            word += size;
        }
        putchar('\n');
    }
}

static _Noreturn void help(const struct usage *usage, const struct flag *common)
{
    printf("Usage: viv %s\n\n%s\n", usage->synopsis, usage->about);
    print_flags("Options", usage->flags);
    print_flags("Common options", common);
    if (usage->notes)
        printf("\n%s\n", usage->notes);
    exit(EXIT_SUCCESS);
}

static bool store(const struct flag *flag, const char *text, struct error *err)
{
    if (flag->on) {
        *flag->on = true;
    } else if (flag->text) {
        *flag->text = text;
    } else if (flag->number) {
        return text_number(flag->number, text, err);
    } else if (flag->list) {
        if (flag->list->count == FLAG_MAX_REPEATS)
            return FAIL(err, ERROR_INVALID, "given more than %d times", FLAG_MAX_REPEATS);
        flag->list->items[flag->list->count++] = text;
    } else {
        if (!*text || text[strspn(text, "0123456789")] || strtoul(text, NULL, 10) > UINT_MAX)
            return FAIL(err, ERROR_INVALID, "\"%s\" is not a whole number", text);
        *flag->count = (unsigned)strtoul(text, NULL, 10);
    }
    return true;
}

/* The flags as getopt_long() wants them. */
struct known {
    const struct flag *flags[MAX_FLAGS];
    struct option options[MAX_FLAGS + 1];
    int count;
};

static void add_flags(struct known *known, const struct flag *flags)
{
    for (; flags && flags->name && known->count < MAX_FLAGS; flags++, known->count++) {
        known->flags[known->count] = flags;
        known->options[known->count] =
            (struct option){flags->name, flags->on ? no_argument : required_argument, NULL,
                            FIRST_FLAG + known->count};
    }
}

static bool read_flags(struct cli *cli, const struct known *known, bool *wants_help,
                       struct error *err)
{
    /* The word before the operands is the program's or the command's name. */
    char **argv = cli->operands.items - 1;
    const int argc = (int)cli->operands.count + 1;
    const char *letters = cli->command ? ":h" : "+:h"; /* "+" stops at the command's name */
    optind = 0;
    for (int code = 0; (code = getopt_long(argc, argv, letters, known->options, NULL)) != -1;) {
        if (code == 'h')
            *wants_help = true;
        else if (code == ':')
            return FAIL(err, ERROR_INVALID, "%s needs a value", argv[optind - 1]);
        else if (code == '?' && optopt && optopt < FIRST_FLAG)
            return FAIL(err, ERROR_INVALID, "unknown option -%c", optopt);
        else if (code == '?')
            return FAIL(err, ERROR_INVALID, "unknown option %s", argv[optind - 1]);
        else if (!store(known->flags[code - FIRST_FLAG], optarg, err))
            return FAIL_WITHIN(err, "--%s", known->flags[code - FIRST_FLAG]->name);
    }
    cli->operands = (struct words){argv + optind, (size_t)(argc - optind)};
    return true;
}

static bool check_complete(const struct cli *cli, const struct usage *usage, struct error *err)
{
    if (cli->operands.count < usage->min_operands)
        return FAIL(err, ERROR_INVALID, "too few arguments for \"viv %s\"", usage->synopsis);
    if (cli->operands.count > usage->max_operands)
        return FAIL(err, ERROR_INVALID, "unexpected argument \"%s\"",
                    cli->operands.items[usage->max_operands]);
    for (const struct flag *flag = usage->flags; flag && flag->name; flag++)
        if (flag->required && !*flag->text)
            return FAIL(err, ERROR_INVALID, "--%s %s is required", flag->name, flag->value);
    if (cli->command && !cli->state && !cli->server != !cli->token_file)
        return FAIL(err, ERROR_INVALID, "without --state, --server and --token-file go together");
    return cli->jobs || FAIL(err, ERROR_INVALID, "--jobs must be at least 1");
}

bool cli_parse(struct cli *cli, const struct usage *usage, struct error *err)
{
    bool wants_help = false;
    const struct flag common[] = {
        {"state", "DIR", "find the daemon's address and token in its state folder",
         .text = &cli->state},
        {"server", "HOST:PORT", "reach the daemon at this address", .text = &cli->server},
        {"token-file", "FILE", "read the token from this file", .text = &cli->token_file},
        {"tls", NULL, "use TLS on loopback too, as is always done beyond it", .on = &cli->tls},
        {"tls-ca", "FILE", "use TLS, and trust these authorities instead of the system's",
         .text = &cli->tls_ca},
        {"tls-certificate", "FILE", "show this certificate, for mutual TLS",
         .text = &cli->tls_certificate},
        {"tls-key", "FILE", "its key, unless that is in the same file", .text = &cli->tls_key},
        {"json", NULL, "print the result, or the error, as JSON", .on = &cli->json},
        {"quiet", NULL, "show no progress", .on = &cli->quiet},
        {"jobs", "N", "threads for long work (default: one per core)", .count = &cli->jobs},
        {"help", NULL, "show this help", .on = &wants_help},
        {0},
    };
    struct known known = {0};
    add_flags(&known, common);
    add_flags(&known, usage->flags);
    const bool ok = read_flags(cli, &known, &wants_help, err);
    if (wants_help)
        help(usage, common);
    if (ok && check_complete(cli, usage, err))
        return true;
    cli_blame_usage(cli);
    return false;
}

bool cli_parse_client(struct cli *cli, const struct usage *usage, struct error *err)
{
    return cli_parse(cli, usage, err) &&
           (cli_names_daemon(cli) ||
            FAIL_USAGE(cli, err,
                       "name the daemon with --state DIR, or with --server and --token-file"));
}

bool cli_choose(size_t *index, struct cli *cli, const char *what, const char *text,
                const char *const *names, size_t count, struct error *err)
{
    char list[sizeof err->message] = "";
    for (size_t i = 0; i < count; i++) {
        if (!strcasecmp(text, names[i])) {
            *index = i;
            return true;
        }
        const size_t used = strlen(list);
        const char *joint = i + 1 < count ? ", " : " or ";
        snprintf(list + used, sizeof list - used, "%s%s", i ? joint : "", names[i]);
    }
    return FAIL_USAGE(cli, err, "%s is %s, not \"%s\"", what, list, text);
}
