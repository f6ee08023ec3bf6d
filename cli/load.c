/* viv load: keeps a number of calls going, and prints how the daemon bore them. */
#include "cli/commands.h"
#include "cli/generator.h"
#include "cli/output.h"

enum { MAX_SECONDS = 7 * 24 * 3600 };

static bool run(struct generator *generator, void *context, struct error *err)
{
    struct load_figures *figures = context;
    return generator_run(figures, generator, figures->calls, figures->seconds, err);
}

bool command_load(struct cli *cli, struct error *err)
{
    struct load_figures figures = {.calls = 100, .seconds = 10};
    struct generator_options options = {0};
    struct flag flags[2 + GENERATOR_FLAG_COUNT] = {
        {"calls", "N", "calls at once (default: 100)", .count = &figures.calls},
        {"seconds", "S", "how long to go on starting calls (default: 10)",
         .number = &figures.seconds},
    };
    generator_flags(flags + 2, &options);
    const struct usage usage = {
        "load CORPUS [OPTION]...",
        "Enrols CORPUS in a scratch tenant, and keeps N calls speaking its target trials\n"
        "in real time, each replaced as it ends. The calls cost what real ones do, and\n"
        "compete with them.",
        "Latency runs from the last packet that a verdict needed to that verdict.\n\n"
        "Example: viv --state DIR load calls/ --calls 2500 --seconds 30 --via rtp --codec ulaw",
        flags,
        1,
        1};
    if (!cli_parse_client(cli, &usage, err))
        return false;
    if (figures.calls < 1 || figures.calls > GENERATOR_MAX_CALLS)
        return FAIL_USAGE(cli, err, "--calls lies between 1 and %d", GENERATOR_MAX_CALLS);
    if (!(figures.seconds > 0 && figures.seconds <= MAX_SECONDS))
        return FAIL_USAGE(cli, err, "--seconds is above 0, and at most %d", MAX_SECONDS);
    if (!generator_with(cli, &options, cli->operands.items[0], run, &figures, err))
        return false;
    load_figures_warn(&figures);
    return output_fields(load_figures_json(&figures), cli->json, err);
}
