/* viv capacity: doubles the calls until a run fails, and then halves the gap. */
#include "cli/commands.h"
#include "cli/generator.h"
#include "cli/output.h"

enum { PRECISION = 16 /* to one part in so many */ };

struct hunt {
    const struct cli *cli;
    unsigned first_calls;
    double seconds, p99_ms;
    struct load_figures best; /* of the largest load that was borne */
    const char *limited_by;
};

/* What a run fell short in, or NULL. */
static const char *shortfall(const struct load_figures *figures, double p99_ms)
{
    if (figures->errors)
        return "errors";
    if (figures->refused)
        return "admission";
    if (figures->behind)
        return "generator";
    return figures->p99_ms <= p99_ms ? NULL : "latency";
}

static bool search(struct generator *generator, void *context, struct error *err)
{
    struct hunt *hunt = context;
    unsigned borne = 0, too_many = GENERATOR_MAX_CALLS + 1;
    for (unsigned calls = hunt->first_calls; too_many - borne > 1 + borne / PRECISION;) {
        struct load_figures figures;
        if (!generator_run(&figures, generator, calls, hunt->seconds, err))
            return false;
        const char *cause = shortfall(&figures, hunt->p99_ms);
        if (!hunt->cli->quiet)
            fprintf(stderr, "%u calls: p99 %.1f ms, %s%s\n", calls, figures.p99_ms,
                    cause ? "limited by " : "borne", cause ? cause : "");
        if (cause) {
            too_many = calls;
            hunt->limited_by = cause;
            load_figures_warn(&figures);
        } else {
            borne = calls;
            hunt->best = figures;
        }
        calls = borne && 2 * borne < too_many ? 2 * borne : (borne + too_many) / 2;
    }
    return borne ||
           FAIL(err, ERROR_EXHAUSTED, "not one call was borne: limited by %s", hunt->limited_by);
}

bool command_capacity(struct cli *cli, struct error *err)
{
    struct hunt hunt = {
        .cli = cli, .first_calls = 500, .seconds = 8, .p99_ms = 50, .limited_by = "generator"};
    struct generator_options options = {0};
    struct flag flags[3 + GENERATOR_FLAG_COUNT] = {
        {"from", "N", "the calls to start with (default: 500)", .count = &hunt.first_calls},
        {"p99-ms", "MS", "the latency to keep within (default: 50)", .number = &hunt.p99_ms},
        {"seconds", "S", "the length of each run (default: 8)", .number = &hunt.seconds},
    };
    generator_flags(flags + 3, &options);
    const struct usage usage = {
        "capacity CORPUS [OPTION]...",
        "Finds the most calls at once that the daemon bears with no error, no refusal and\n"
        "its latency kept, by several runs of \"viv load\". It takes a minute or two, and\n"
        "overloads the daemon on purpose, so use one that has no real callers.",
        "limited_by is latency, admission, errors or generator. With the last, the daemon\n"
        "may bear more: run this on another machine, with --server.\n\n"
        "Example: viv --state DIR capacity calls/ --via rtp --codec alaw",
        flags,
        1,
        1};
    if (!cli_parse_client(cli, &usage, err))
        return false;
    if (!(hunt.seconds > 0 && hunt.seconds <= 3600 && hunt.p99_ms > 0))
        return FAIL_USAGE(cli, err, "--p99-ms is above 0, and --seconds from there to 3600");
    if (hunt.first_calls < 1 || hunt.first_calls > GENERATOR_MAX_CALLS)
        return FAIL_USAGE(cli, err, "--from lies between 1 and %d", GENERATOR_MAX_CALLS);
    if (!generator_with(cli, &options, cli->operands.items[0], search, &hunt, err))
        return false;
    json_t *fields =
        json_pack("{s:i, s:s}", "capacity", (int)hunt.best.calls, "limited_by", hunt.limited_by);
    json_object_update_new(fields, load_figures_json(&hunt.best));
    return output_fields(fields, cli->json, err);
}
