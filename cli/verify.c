/* viv verify: has the daemon judge one recording. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"

static bool print_outcome(const struct cli *cli, const struct outcome *outcome, struct error *err)
{
    if (cli->json)
        return output_json(outcome_json(outcome), err);
    printf("%s: %s (", verdict_name(outcome->verdict), reason_name(outcome->reason));
    if (outcome->scored)
        printf("score %.2f, ", outcome->score);
    printf("%.1f s of speech)\n", outcome->speech_ms / 1000.0);
    return true;
}

bool command_verify(struct cli *cli, struct error *err)
{
    const char *side = NULL, *false_accept = NULL;
    const struct flag flags[] = {
        {"false-accept", "RATE",
         "be stricter than the daemon: a level (low, medium, high, highest) or a rate such as 0.1%",
         .text = &false_accept},
        line_side_flag(&side),
        {0},
    };
    const struct usage usage = {
        "verify SPEAKER FILE [OPTION]...",
        "Asks the daemon whether FILE is SPEAKER saying their pass-phrase. FILE is in any\n"
        "usual audio format, or a switch's .ulaw, .alaw, .sln, .sln16 or .gsm.",
        "Exits with 0 for accept, 1 for reject, 2 for inconclusive, 64 or more for errors.\n\n"
        "Example: viv --state /var/lib/vivd verify 1042 call.wav",
        flags,
        2,
        2};
    struct line line;
    struct recording recording = {0};
    struct client *client = NULL;
    bool ok = cli_parse_client(cli, &usage, err) && line_plain(&line, cli, side, err) &&
              line_send_file(&recording.payloads, &line, cli->operands.items[1], err) &&
              recording_wrap(&recording, err) && client_open(&client, cli, err);
    const void *reply = NULL;
    if (ok) {
        const Viv__V1__VerifyRequest request =
            message_verify(cli->operands.items[0], &recording, false_accept);
        ok = client_call(&reply, client, "Verifier/Verify", &request.base,
                         &viv__v1__outcome__descriptor, err);
    }
    if (ok) {
        const struct outcome outcome = message_outcome(reply);
        cli->exit_code = verdict_exit_code(outcome.verdict);
        ok = print_outcome(cli, &outcome, err);
    }
    client_free(client);
    recording_free(&recording);
    return ok;
}
