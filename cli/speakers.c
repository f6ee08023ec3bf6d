/* viv speakers: lists, shows, deletes and opts out speakers, and undoes their adaptation. */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"

#include <string.h>

enum action {
    ACTION_LIST,
    ACTION_SHOW,
    ACTION_DELETE,
    ACTION_OPT_OUT,
    ACTION_OPT_IN,
    ACTION_UNDO_ADAPTATION,
    ACTION_UNLOCK
};

enum { SPEAKERS_PER_PAGE = 500, ID_WIDTH = 24 };

static bool print_row(const struct cli *cli, const Viv__V1__Speaker *speaker, bool first,
                      struct error *err)
{
    json_t *fields = speaker_json(speaker);
    if (!fields)
        return FAIL_MEMORY(err);
    if (cli->json) {
        fputs(first ? "" : ", ", stdout);
        json_dumpf(fields, stdout, 0);
    } else {
        const char *enrolled = json_string_value(json_object_get(fields, "enrolled_at"));
        output_plain(stdout, speaker->id);
        printf("%*s", strlen(speaker->id) < ID_WIDTH ? ID_WIDTH - (int)strlen(speaker->id) : 0, "");
        printf(" %5u  %-10.10s  %-7s  %-6s  %-4s  ", speaker->takes,
               enrolled ? enrolled : "no phrase", speaker->adapted ? "yes" : "no",
               speaker->digit_takes ? "yes" : "no", speaker->free_takes ? "yes" : "no");
        output_plain(stdout, speaker->text);
        putchar('\n');
    }
    json_decref(fields);
    return true;
}

/* Page by page, so that memory doesn't grow with the tenant. */
static bool list(const struct cli *cli, struct client *client, struct error *err)
{
    Viv__V1__ListSpeakersRequest request = VIV__V1__LIST_SPEAKERS_REQUEST__INIT;
    request.page_size = SPEAKERS_PER_PAGE;
    size_t count = 0;
    do {
        const bool first_page = !*request.page_token;
        const void *reply = NULL;
        if (!client_call(&reply, client, "Speakers/ListSpeakers", &request.base,
                         &viv__v1__speaker_page__descriptor, err))
            return false;
        if (first_page)
            fputs(cli->json
                      ? "{\"speakers\": ["
                      : "speaker                  takes  enrolled    adapted  digits  free  text\n",
                  stdout);
        const Viv__V1__SpeakerPage *page = reply;
        for (size_t i = 0; i < page->n_speakers; i++)
            if (!print_row(cli, page->speakers[i], !count++, err))
                return false;
        request.page_token = page->next_page_token;
    } while (*request.page_token);
    if (cli->json)
        puts("]}");
    return true;
}

static bool act_on_one(const struct cli *cli, struct client *client, enum action action,
                       struct error *err)
{
    Viv__V1__SpeakerRef request = VIV__V1__SPEAKER_REF__INIT;
    request.speaker = cli->operands.items[1];
    const void *reply = NULL;
    static const struct {
        const char *method, *done;
    } silent[ACTION_OPT_IN + 1] = {[ACTION_DELETE] = {"Speakers/DeleteSpeaker", "deleted"},
                                   [ACTION_OPT_OUT] = {"Speakers/OptOut", "opted_out"},
                                   [ACTION_OPT_IN] = {"Speakers/OptIn", "opted_in"}};
    if (action < COUNT(silent) && silent[action].method)
        return client_call(&reply, client, silent[action].method, &request.base,
                           &viv__v1__empty__descriptor, err) &&
               output_fields(json_pack("{s:s}", silent[action].done, request.speaker), cli->json,
                             err);
    const char *method = action == ACTION_SHOW     ? "Speakers/GetSpeaker"
                         : action == ACTION_UNLOCK ? "Speakers/Unlock"
                                                   : "Speakers/ResetAdaptation";
    return client_call(&reply, client, method, &request.base, &viv__v1__speaker__descriptor, err) &&
           output_fields(speaker_json(reply), cli->json, err);
}

bool command_speakers(struct cli *cli, struct error *err)
{
    static const char *const actions[] = {
        "list", "show", "delete", "opt-out", "opt-in", "undo-adaptation", "unlock"};
    const struct usage usage = {
        "speakers [ACTION [SPEAKER]] [OPTION]...",
        "Looks after the speakers of the token's tenant.\n\n"
        "Actions:\n"
        "  list                     list them all (the default)\n"
        "  show SPEAKER             show one\n"
        "  unlock SPEAKER           end a lock, and forget their failed tries\n"
        "  delete SPEAKER           erase everything that is kept of them\n"
        "  opt-out SPEAKER          the same, and refuse to enrol them from now on\n"
        "  opt-in SPEAKER           let them be enrolled again\n"
        "  undo-adaptation SPEAKER  return the voiceprint to what was enrolled",
        "Example: viv --state /var/lib/vivd speakers show 1042",
        NULL,
        0,
        2};
    size_t action = ACTION_LIST;
    if (!cli_parse_client(cli, &usage, err) ||
        (cli->operands.count && !cli_choose(&action, cli, "the action", cli->operands.items[0],
                                            actions, COUNT(actions), err)))
        return false;
    if ((action != ACTION_LIST) != (cli->operands.count == 2))
        return FAIL_USAGE(cli, err, "%s takes %s speaker", actions[action],
                          action == ACTION_LIST ? "no" : "one");
    struct client *client = NULL;
    const bool ok = client_open(&client, cli, err) &&
                    (action == ACTION_LIST ? list(cli, client, err)
                                           : act_on_one(cli, client, (enum action)action, err));
    client_free(client);
    return ok;
}
