/* viv status: whether the daemon is up, and how busy. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "proto/viv/v1/viv.pb-c.h"

static json_t *capacity_json(const Viv__V1__Capacity *capacity)
{
    return json_pack("{s:s, s:I, s:i, s:i, s:i, s:I, s:I, s:s, s:s, s:f}", "version",
                     capacity->version, "uptime_seconds", (json_int_t)capacity->uptime_seconds,
                     "channels_in_use", capacity->channels_in_use, "channel_limit",
                     capacity->channel_limit, "workers", capacity->workers, "calls_served",
                     (json_int_t)capacity->calls_served, "calls_refused",
                     (json_int_t)capacity->calls_refused, "model_id", capacity->model_id, "decoder",
                     capacity->decoder, "false_accept_rate", capacity->false_accept_rate);
}

bool command_status(struct cli *cli, struct error *err)
{
    const struct usage usage = {"status [OPTION]...",
                                "Shows the daemon's load and settings.",
                                "Exits with 69 if the daemon cannot be reached.\n\nExample: viv "
                                "--state /var/lib/vivd status",
                                NULL,
                                0,
                                0};
    const Viv__V1__Empty empty = VIV__V1__EMPTY__INIT;
    struct client *client = NULL;
    const void *reply = NULL;
    const bool ok = cli_parse_client(cli, &usage, err) && client_open(&client, cli, err) &&
                    client_call(&reply, client, "Operations/GetCapacity", &empty.base,
                                &viv__v1__capacity__descriptor, err) &&
                    output_fields(capacity_json(reply), cli->json, err);
    client_free(client);
    return ok;
}
