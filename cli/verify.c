/* viv verify: has the daemon judge one recording. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/transcripts.h"

static bool print_json(const Viv__V1__Outcome *reply, const struct outcome *outcome,
                       struct error *err)
{
    json_t *fields = outcome_json(outcome);
    if (outcome->reason == REASON_SPEAKER_CHANGED)
        json_object_set_new(fields, "change_ms", json_integer(outcome->change_ms));
    if (reply->watch)
        json_object_set_new(fields, "watch", watch_json(reply->watch));
    if (outcome->bigrams)
        json_object_set_new(fields, "bigrams", json_integer(outcome->bigrams));
    if (reply->next)
        json_object_set_new(fields, "next", step_json(reply->next));
    if (reply->automatic_take)
        json_object_set_new(fields, "automatic_take", automatic_take_json(reply->automatic_take));
    if (reply->locked_until)
        json_object_set_new(fields, "locked_until", time_json(reply->locked_until));
    return output_json(fields, err);
}

static bool print_outcome(struct cli *cli, const Viv__V1__Outcome *reply, struct error *err)
{
    const struct outcome outcome = message_outcome(reply);
    cli->exit_code = verdict_exit_code(outcome.verdict);
    if (cli->json)
        return print_json(reply, &outcome, err);
    printf("%s: %s (", verdict_name(outcome.verdict), reason_name(outcome.reason));
    if (outcome.scored)
        printf("score %.2f, ", outcome.score);
    if (outcome.reason == REASON_SPEAKER_CHANGED)
        printf("at %.1f s, ", outcome.change_ms / 1000.0);
    if (outcome.bigrams)
        printf("%u word pairs, ", outcome.bigrams);
    printf("%.1f s of speech)\n", outcome.speech_ms / 1000.0);
    if (reply->watch)
        watch_print(reply->watch);
    return (!reply->locked_until ||
            output_fields(json_pack("{s:o}", "locked_until", time_json(reply->locked_until)), false,
                          err)) &&
           (!reply->automatic_take ||
            output_fields(automatic_take_json(reply->automatic_take), false, err)) &&
           (!reply->next || output_fields(step_json(reply->next), false, err));
}

bool command_verify(struct cli *cli, struct error *err)
{
    const char *side = NULL, *false_accept = NULL, *step = "", *mode_text = NULL,
               *transcript = NULL;
    enum mode mode = MODE_PHRASE;
    bool follow = false;
    const struct flag flags[] = {
        {"mode", "MODE", "what FILE holds: phrase (the default), or free for any speech",
         .text = &mode_text},
        {"follow", NULL, "with free speech, reject if another voice takes over after an accept",
         .on = &follow},
        {"transcript", "FILE", "with free speech, the caller's words: one utterance a line",
         .text = &transcript},
        {"step", "ID", "FILE replies to this step, from viv begin or the last viv verify",
         .text = &step},
        false_accept_flag(&false_accept),
        line_side_flag(&side),
        {0},
    };
    const struct usage usage = {
        "verify SPEAKER FILE [OPTION]...",
        "Asks the daemon whether FILE is SPEAKER saying their pass-phrase, talking freely, or\n"
        "replying to a step. If there is more to ask, the next step is printed. FILE is in\n"
        "any usual audio format, or a switch's .ulaw, .alaw, .sln, .sln16 or .gsm.",
        "Exits with 0 for accept, 1 for reject, 2 for inconclusive, 64 or more for errors.\n\n"
        "Example: viv --state /var/lib/vivd verify 1042 call.wav",
        flags,
        2,
        2};
    struct line line = {0};
    struct recording recording = {0};
    struct client *client = NULL;
    bool ok = cli_parse_client(cli, &usage, err) && mode_choose(&mode, cli, mode_text, err) &&
              line_plain(&line, cli, side, err);
    line.whole = follow;
    line.talk_seconds = mode == MODE_FREE && !follow ? LINE_MAX_SECONDS : 0;
    ok = ok && line_send_file(&recording.payloads, &line, cli->operands.items[1], err) &&
         transcript_read(&recording.transcript, transcript, err) &&
         recording_wrap(&recording, err) && client_open(&client, cli, err);
    const void *reply = NULL;
    if (ok) {
        Viv__V1__VerifyRequest request =
            message_verify(cli->operands.items[0], &recording, false_accept);
        request.step = (char *)step;
        request.mode = message_mode(mode);
        request.follow = follow;
        ok = client_call(&reply, client, "Verifier/Verify", &request.base,
                         &viv__v1__outcome__descriptor, err) &&
             print_outcome(cli, reply, err);
        if (ok && transcript && !cli->quiet && !message_outcome(reply).bigrams &&
            message_outcome(reply).scored)
            fputs(
                "viv: the voice alone was judged: the transcript or the enrolled one is short, or "
                "few other speakers have one\n",
                stderr);
    }
    client_free(client);
    recording_free(&recording);
    return ok;
}
