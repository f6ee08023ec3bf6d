/* viv top: the daemon's status, live. */
#include "base/bytes.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/screen.h"
#include "cli/status.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BAR_WIDTH = 24, LINE_WIDTH = 80, LABEL_WIDTH = 11 };

static double number(const json_t *status, const char *name)
{
    const json_t *value = json_object_get(status, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static void draw_text(FILE *out, const json_t *status, const char *before, const char *name)
{
    fputs(before, out);
    output_plain(out, json_string_value(json_object_get(status, name)));
}

static void draw_bar(FILE *out, const char *label, double share)
{
    fprintf(out, "%-*s[", LABEL_WIDTH, label);
    for (int i = 0; i < BAR_WIDTH; i++)
        fputc(i + 0.5 < share * BAR_WIDTH ? '|' : ' ', out);
    fputs("] ", out);
}

static void draw_figure(FILE *out, const char *name, double value, const char *unit)
{
    if (isnan(value))
        fprintf(out, "%s %7s %-6s", name, "-", "");
    else
        fprintf(out, "%s %7.1f %-6s", name, value, unit);
}

static void draw_delay(FILE *out, const char *label, double p50_ms, double p99_ms)
{
    fprintf(out, "%-*s", LABEL_WIDTH, label);
    draw_figure(out, "p50    ", p50_ms, "ms");
    draw_figure(out, "p99    ", p99_ms, "ms");
    fputc('\n', out);
}

/* Those that aren't zero, on as many lines as they need. */
static void draw_counts(FILE *out, const char *label, json_t *counts)
{
    int column = fprintf(out, "%-*s", LABEL_WIDTH, label);
    const char *name;
    json_t *count;
    json_object_foreach(counts, name, count)
    {
        char item[LINE_WIDTH];
        const int size = snprintf(item, sizeof item, "%s %lld   ", name, json_integer_value(count));
        if (!json_integer_value(count))
            continue;
        if (column + size > LINE_WIDTH)
            column = fprintf(out, "\n%*s", LABEL_WIDTH, "") - 1;
        output_plain(out, item);
        column += size;
    }
    fputs(column > LABEL_WIDTH ? "\n" : "none\n", out);
}

static void draw_load(FILE *out, const json_t *status)
{
    const double channels = number(status, "channels_in_use");
    const double load = number(status, "load_cores"), budget = number(status, "budget_cores");
    draw_bar(out, "Channels", channels / number(status, "capacity"));
    fprintf(out, "%.0f in use, room for %.0f, limit %.0f\n", channels, number(status, "headroom"),
            number(status, "channel_limit"));
    draw_bar(out, "CPU", load / budget);
    fprintf(out, "%.2f cores of a budget of %.2f\n", load, budget);
    draw_bar(out, "Workers", number(status, "worker_percent") / 100);
    fprintf(out, "%.0f%% of %.0f\n", number(status, "worker_percent"), number(status, "workers"));
    draw_counts(out, "Transports", json_object_get(status, "by_transport"));
    draw_counts(out, "Codecs", json_object_get(status, "by_codec"));
}

static void draw_recent(FILE *out, const json_t *status)
{
    fprintf(out, "\nLast 10 seconds\n%-*s", LABEL_WIDTH, "Calls");
    draw_figure(out, "served ", number(status, "calls_per_second"), "/s");
    draw_figure(out, "refused", number(status, "refused_per_second"), "/s");
    fputc('\n', out);
    draw_delay(out, "Verdict", number(status, "verdict_p50_ms"), number(status, "verdict_p99_ms"));
    draw_delay(out, "Queue", number(status, "queue_p50_ms"), number(status, "queue_p99_ms"));
    fprintf(out, "%-*s", LABEL_WIDTH, "RTP");
    draw_figure(out, "lost   ", number(status, "rtp_loss_percent"), "%");
    fputc('\n', out);
}

static void draw(FILE *out, const json_t *status)
{
    static const char *const totals[][2] = {{"Verdicts", "verdicts"},
                                            {"Reasons", "reasons"},
                                            {"Refusals", "refusals"},
                                            {"Failures", "failures"}};
    const long long up = llround(number(status, "uptime_seconds"));
    draw_text(out, status, "vivd ", "version");
    draw_text(out, status, " is ", "state");
    fprintf(out, ", up %lld:%02lld:%02lld, %.0f MiB resident\n\n", up / 3600, up / 60 % 60, up % 60,
            number(status, "resident_bytes") / (1 << 20));
    draw_load(out, status);
    draw_recent(out, status);
    fputs("\nSince the start\n", out);
    for (size_t i = 0; i < COUNT(totals); i++)
        draw_counts(out, totals[i][0], json_object_get(status, totals[i][1]));
    if (number(status, "rebuild_left") > 0)
        fprintf(out, "%-*s%.0f voiceprints left, %.0f failed\n", LABEL_WIDTH, "Rebuild",
                number(status, "rebuild_left"), number(status, "rebuild_failed"));
}

/* `trouble` stands in for a status that is NULL. */
static bool show(const json_t *status, const char *trouble, struct error *err)
{
    char *frame = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&frame, &size);
    if (!out)
        return FAIL_MEMORY(err);
    if (status) {
        draw(out, status);
    } else {
        fputs("Waiting for the daemon:\n", out);
        output_plain(out, trouble);
    }
    const bool ok = !fclose(out) || FAIL_MEMORY(err);
    if (ok)
        screen_show(frame);
    free(frame);
    return ok;
}

/* Each look has a connection of its own, so the view outlasts a restart. */
static bool look(const struct cli *cli, bool first, struct error *err)
{
    struct client *client = NULL;
    json_t *status = NULL;
    bool ok = client_open(&client, cli, err) && status_fetch(&status, client, err) &&
              (json_object_get(status, "state") ||
               FAIL(err, ERROR_DENIED, "this needs a monitor token of the tenant \"default\""));
    client_free(client);
    if (ok && cli->json)
        ok =
            output_json(json_incref(status), err) && (!fflush(stdout) || FAIL_ERRNO(err, "output"));
    else if (ok || (!first && !cli->json && err->code == ERROR_UNAVAILABLE))
        ok = show(status, err->message, err);
    json_decref(status);
    return ok;
}

bool command_top(struct cli *cli, struct error *err)
{
    double seconds = 1;
    unsigned frames = 0;
    const struct flag flags[] = {
        {"interval", "SECONDS", "between updates (default 1)", .number = &seconds},
        {"count", "N", "leave after this many updates", .count = &frames},
        {0}};
    const struct usage usage = {"top [OPTION]...",
                                "Shows the daemon's load, latency and verdicts, live. Press q to "
                                "leave.\nWith --json, it prints one line for each update.",
                                "Example: viv --state /var/lib/vivd top",
                                flags,
                                0,
                                0};
    if (!cli_parse_client(cli, &usage, err))
        return false;
    if (seconds < 0.1 || seconds > 3600)
        return FAIL_USAGE(cli, err, "--interval must be from 0.1 to 3600 seconds");
    if (!cli->json)
        screen_open();
    bool ok = look(cli, true, err);
    for (unsigned shown = 1; ok && shown != frames && screen_wait((int)(seconds * 1000)); shown++)
        ok = look(cli, false, err);
    fflush(stdout);
    screen_close();
    return ok;
}
