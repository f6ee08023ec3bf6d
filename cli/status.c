/* viv status: whether the daemon is up, and how busy. */
#include "cli/status.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "proto/viv/v1/viv.pb-c.h"

#include <math.h>

static const Viv__V1__Empty empty = VIV__V1__EMPTY__INIT;

static json_t *settings_json(const Viv__V1__Capacity *capacity)
{
    return json_pack("{s:s, s:I, s:s, s:s, s:f, s:i, s:i}", "version", capacity->version,
                     "uptime_seconds", (json_int_t)capacity->uptime_seconds, "model_id",
                     capacity->model_id, "decoder", capacity->decoder, "false_accept_rate",
                     capacity->false_accept_rate, "workers", capacity->workers, "channel_limit",
                     capacity->channel_limit);
}

static json_t *usage_json(const Viv__V1__Capacity *capacity)
{
    return json_pack("{s:i, s:I, s:I, s:f, s:I}", "channels_in_use", capacity->channels_in_use,
                     "calls_served", (json_int_t)capacity->calls_served, "calls_refused",
                     (json_int_t)capacity->calls_refused, "cpu_seconds",
                     round(capacity->cpu_seconds * 100) / 100, "resident_bytes",
                     (json_int_t)capacity->resident_bytes);
}

static void add_figure(json_t *status, const Viv__V1__Figure *figure)
{
    const double value = figure->value;
    json_t *number = !isfinite(value)        ? json_null()
                     : value == floor(value) ? json_integer(llround(value))
                                             : json_real(value);
    if (*figure->part && !json_object_get(status, figure->name))
        json_object_set_new(status, figure->name, json_object());
    if (*figure->part)
        json_object_set_new(json_object_get(status, figure->name), figure->part, number);
    else
        json_object_set_new(status, figure->name, number);
}

bool status_fetch(json_t **out, struct client *client, struct error *err)
{
    const void *reply = NULL;
    if (!client_call(&reply, client, "Operations/GetCapacity", &empty.base,
                     &viv__v1__capacity__descriptor, err))
        return false;
    json_t *status = settings_json(reply), *usage = usage_json(reply);
    bool ok = client_call(&reply, client, "Operations/GetStatus", &empty.base,
                          &viv__v1__status__descriptor, err);
    if (ok) {
        const Viv__V1__Status *figures = reply;
        json_object_set_new(status, "state", output_string(figures->state));
        json_object_update(status, usage);
        for (size_t i = 0; i < figures->n_figures; i++)
            add_figure(status, figures->figures[i]);
    }
    json_decref(usage);
    ok = (ok || err->code == ERROR_DENIED) && (status || FAIL_MEMORY(err));
    if (ok)
        *out = status;
    else
        json_decref(status);
    return ok;
}

/* "accept 12, reject 3", without the zeros. */
static json_t *spell_counts(json_t *counts)
{
    json_t *text = NULL, *count;
    const char *name;
    json_object_foreach(counts, name, count)
    {
        if (!json_integer_value(count))
            continue;
        json_t *longer = json_sprintf("%s%s%s %lld", text ? json_string_value(text) : "",
                                      text ? ", " : "", name, json_integer_value(count));
        json_decref(text);
        text = longer;
    }
    return text ? text : json_string("none");
}

static void spell_for_people(json_t *status)
{
    for (void *at = json_object_iter(status); at; at = json_object_iter_next(status, at)) {
        json_t *value = json_object_iter_value(at);
        if (json_is_object(value) || json_is_null(value))
            json_object_iter_set_new(status, at, spell_counts(value));
    }
}

bool command_status(struct cli *cli, struct error *err)
{
    const struct usage usage = {
        "status [OPTION]...",
        "Shows the daemon's settings. With a monitor or admin token of the tenant \"default\",\n"
        "it also shows the load, headroom, latency and verdicts of all tenants together.",
        "Exits with 69 if the daemon cannot be reached.\n\n"
        "Example: viv --state /var/lib/vivd status",
        NULL,
        0,
        0};
    struct client *client = NULL;
    json_t *status = NULL;
    const bool ok = cli_parse_client(cli, &usage, err) && client_open(&client, cli, err) &&
                    status_fetch(&status, client, err);
    client_free(client);
    if (!cli->json)
        spell_for_people(status);
    return ok && output_fields(status, cli->json, err);
}
