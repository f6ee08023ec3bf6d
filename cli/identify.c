/* viv identify: asks which member of a group speaks in a recording. */
#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/messages.h"
#include "cli/output.h"

json_t *candidates_json(Viv__V1__Candidate *const *candidates, size_t count)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++) {
        const Viv__V1__Candidate *it = candidates[i];
        json_array_append_new(rows, json_pack("{s:s, s:s, s:b, s:o?}", "speaker", it->speaker,
                                              "group", it->group, "matches", it->matches, "score",
                                              it->scored ? json_real(it->score) : NULL));
    }
    return rows;
}

json_t *watch_json(const Viv__V1__WatchReport *report)
{
    return json_pack("{s:o, s:b, s:i}", "hits", candidates_json(report->hits, report->n_hits),
                     "held", report->held, "unchecked", report->unchecked);
}

static void print_candidate(const Viv__V1__Candidate *candidate)
{
    output_plain(stdout, candidate->speaker);
    if (candidate->scored)
        printf(" (score %.2f)", candidate->score);
}

static void print_unchecked(unsigned count)
{
    if (count > 0)
        printf("not searched: %u whose voiceprints are still to be rebuilt\n", count);
}

void watch_print(const Viv__V1__WatchReport *report)
{
    for (size_t i = 0; i < report->n_hits; i++) {
        fputs("watch list ", stdout);
        output_plain(stdout, report->hits[i]->group);
        fputs(": ", stdout);
        print_candidate(report->hits[i]);
        putchar('\n');
    }
    if (report->held)
        puts("held: a watch list has stopped an accept");
    print_unchecked(report->unchecked);
}

static bool print(struct cli *cli, const Viv__V1__Outcome *reply, struct error *err)
{
    static const Viv__V1__Identification nothing = VIV__V1__IDENTIFICATION__INIT;
    const Viv__V1__Identification *found = reply->identification ? reply->identification : &nothing;
    const enum reason reason = message_outcome(reply).reason;
    cli->exit_code = *found->speaker           ? 0
                     : reason == REASON_NOBODY ? EXIT_REJECT
                                               : EXIT_INCONCLUSIVE;
    if (cli->json)
        return output_json(json_pack("{s:s, s:s?, s:o, s:i, s:i}", "reason", reason_name(reason),
                                     "speaker", *found->speaker ? found->speaker : NULL,
                                     "candidates",
                                     candidates_json(found->candidates, found->n_candidates),
                                     "unchecked", found->unchecked, "speech_ms", reply->speech_ms),
                           err);
    printf("%s%s", reason_name(reason), *found->speaker ? ": " : "");
    output_plain(stdout, found->speaker);
    printf(" (%.1f s of speech)\n", reply->speech_ms / 1000.0);
    for (size_t i = 0; i < found->n_candidates; i++) {
        printf("%3zu. ", i + 1);
        print_candidate(found->candidates[i]);
        puts(found->candidates[i]->matches ? " matches" : "");
    }
    print_unchecked(found->unchecked);
    return true;
}

bool command_identify(struct cli *cli, struct error *err)
{
    const char *side = NULL;
    const struct flag flags[] = {line_side_flag(&side), {0}};
    const struct usage usage = {
        "identify GROUP FILE [OPTION]...",
        "Asks the daemon which member of GROUP speaks in FILE, in any words, and lists the\n"
        "closest. It is not a verification: a recording of a member would match too.",
        "Exits with 0 if identified, 1 for nobody, 2 if it can't tell, 64 or more for errors.\n\n"
        "Example: viv --state /var/lib/vivd identify account-77 call.wav",
        flags,
        2,
        2};
    struct line line = {0};
    struct recording recording = {0};
    struct client *client = NULL;
    const void *reply = NULL;
    bool ok = cli_parse_client(cli, &usage, err) && line_plain(&line, cli, side, err);
    line.talk_seconds = LINE_MAX_SECONDS;
    ok = ok && line_send_file(&recording.payloads, &line, cli->operands.items[1], err) &&
         recording_wrap(&recording, err) && client_open(&client, cli, err);
    if (ok) {
        Viv__V1__IdentifyRequest request = VIV__V1__IDENTIFY_REQUEST__INIT;
        request.group = cli->operands.items[0];
        request.format = recording.message.format;
        request.audio = recording.message.audio;
        request.n_audio = recording.message.n_audio;
        ok = client_call(&reply, client, "Verifier/Identify", &request.base,
                         &viv__v1__outcome__descriptor, err) &&
             print(cli, reply, err);
    }
    client_free(client);
    recording_free(&recording);
    return ok;
}
