/* viv begin: starts a verification, and says what to ask the caller. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"

bool command_begin(struct cli *cli, struct error *err)
{
    const char *mode_text = NULL, *false_accept = "";
    const struct flag flags[] = {
        {"mode", "MODE", "phrase, digits, free or answer (default: the first that the speaker has)",
         .text = &mode_text},
        false_accept_flag(&false_accept),
        {0},
    };
    const struct usage usage = {
        "begin SPEAKER [OPTION]...",
        "Starts a verification, and prints what to ask the caller and the step's id.\n"
        "Pass their reply to viv verify with --step. A step works once, and expires.",
        "Example: viv --state /var/lib/vivd begin 1042 --mode digits",
        flags,
        1,
        1};
    enum mode mode = MODE_PHRASE;
    if (!cli_parse_client(cli, &usage, err) || !mode_choose(&mode, cli, mode_text, err))
        return false;
    Viv__V1__BeginRequest request = VIV__V1__BEGIN_REQUEST__INIT;
    request.speaker = cli->operands.items[0];
    request.false_accept_rate = (char *)false_accept;
    if (mode_text)
        request.mode = message_mode(mode);
    struct client *client = NULL;
    const void *reply = NULL;
    const bool ok = client_open(&client, cli, err) &&
                    client_call(&reply, client, "Verifier/Begin", &request.base,
                                &viv__v1__step__descriptor, err) &&
                    output_fields(step_json(reply), cli->json, err);
    client_free(client);
    return ok;
}
