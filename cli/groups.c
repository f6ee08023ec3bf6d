/* viv groups: looks after groups of speakers and watch lists. */
#include "cli/groups.h"

#include "cli/commands.h"
#include "cli/output.h"

#include <stdint.h>

enum action { ACTION_LIST, ACTION_SET, ACTION_DELETE, ACTION_MEMBERS, ACTION_ADD, ACTION_REMOVE };

enum { SPEAKERS_PER_REQUEST = 100 };

static const char *const watch_names[] = {"off", "hold", "report"};

static json_t *group_json(const Viv__V1__Group *group)
{
    const size_t watch = (size_t)group->watch - 1;
    return json_pack("{s:s, s:i, s:s, s:f}", "group", group->name, "members", group->members,
                     "watch", watch < COUNT(watch_names) ? watch_names[watch] : "unknown",
                     "false_match_rate", group->false_match_rate);
}

static bool list(const struct cli *cli, struct client *client, struct error *err)
{
    const Viv__V1__Empty request = VIV__V1__EMPTY__INIT;
    const void *reply = NULL;
    if (!client_call(&reply, client, "Groups/ListGroups", &request.base,
                     &viv__v1__group_list__descriptor, err))
        return false;
    const Viv__V1__GroupList *all = reply;
    json_t *rows = json_array();
    if (!cli->json)
        puts("members  watch   false matches  group");
    for (size_t i = 0; i < all->n_groups; i++) {
        const Viv__V1__Group *group = all->groups[i];
        json_t *row = group_json(group);
        if (!cli->json && row) {
            printf("%7u  %-6s  %12g%%  ", group->members,
                   json_string_value(json_object_get(row, "watch")), 100 * group->false_match_rate);
            output_plain(stdout, group->name);
            putchar('\n');
        }
        json_array_append_new(rows, row);
    }
    if (cli->json)
        return output_json(json_pack("{s:o}", "groups", rows), err);
    json_decref(rows);
    return true;
}

static bool list_members(const struct cli *cli, struct client *client, struct error *err)
{
    Viv__V1__ListMembersRequest request = VIV__V1__LIST_MEMBERS_REQUEST__INIT;
    request.group = cli->operands.items[1];
    json_t *names = json_array();
    const void *reply = NULL;
    bool ok;
    while ((ok = client_call(&reply, client, "Groups/ListMembers", &request.base,
                             &viv__v1__member_page__descriptor, err))) {
        const Viv__V1__MemberPage *page = reply;
        for (size_t i = 0; i < page->n_speakers; i++) {
            if (cli->json) {
                json_array_append_new(names, json_string(page->speakers[i]));
            } else {
                output_plain(stdout, page->speakers[i]);
                putchar('\n');
            }
        }
        if (!*(request.page_token = page->next_page_token))
            break;
    }
    ok = ok && (!cli->json || output_json(json_pack("{s:O}", "members", names), err));
    json_decref(names);
    return ok;
}

static bool change_members(const void **reply, struct client *client, const char *method,
                           const char *group, struct words speakers, struct error *err)
{
    Viv__V1__MembersRequest request = VIV__V1__MEMBERS_REQUEST__INIT;
    request.group = (char *)group;
    bool ok = true;
    for (size_t done = 0; ok && done < speakers.count; done += request.n_speakers) {
        const size_t left = speakers.count - done;
        request.speakers = speakers.items + done;
        request.n_speakers = left < SPEAKERS_PER_REQUEST ? left : SPEAKERS_PER_REQUEST;
        ok = client_call(reply, client, method, &request.base, &viv__v1__group__descriptor, err);
    }
    return ok;
}

static bool set(const void **reply, struct client *client, const Viv__V1__SetGroupRequest *request,
                struct error *err)
{
    return client_call(reply, client, "Groups/SetGroup", &request->base,
                       &viv__v1__group__descriptor, err);
}

bool group_join(struct client *client, const char *group, const char *speaker, struct error *err)
{
    Viv__V1__SetGroupRequest request = VIV__V1__SET_GROUP_REQUEST__INIT;
    request.group = (char *)group;
    const struct words one = {(char **)&speaker, 1};
    const void *reply = NULL;
    return change_members(&reply, client, "Groups/AddMembers", group, one, err) ||
           (err->code == ERROR_NOT_FOUND && set(&reply, client, &request, err) &&
            change_members(&reply, client, "Groups/AddMembers", group, one, err));
}

static bool act(const struct cli *cli, struct client *client, enum action action,
                Viv__V1__SetGroupRequest *settings, struct error *err)
{
    if (action == ACTION_LIST)
        return list(cli, client, err);
    if (action == ACTION_MEMBERS)
        return list_members(cli, client, err);
    Viv__V1__GroupRef ref = VIV__V1__GROUP_REF__INIT;
    ref.group = settings->group = cli->operands.items[1];
    const void *reply = NULL;
    if (action == ACTION_DELETE)
        return client_call(&reply, client, "Groups/DeleteGroup", &ref.base,
                           &viv__v1__empty__descriptor, err) &&
               output_fields(json_pack("{s:s}", "deleted", ref.group), cli->json, err);
    const struct words speakers = {cli->operands.items + 2, cli->operands.count - 2};
    const char *method = action == ACTION_ADD ? "Groups/AddMembers" : "Groups/RemoveMembers";
    return (action == ACTION_SET
                ? set(&reply, client, settings, err)
                : change_members(&reply, client, method, ref.group, speakers, err)) &&
           reply && output_fields(group_json(reply), cli->json, err);
}

bool command_groups(struct cli *cli, struct error *err)
{
    static const char *const actions[] = {"list", "set", "delete", "members", "add", "remove"};
    const char *watch = NULL, *rate = "";
    const struct flag flags[] = {
        {"watch", "ACTION", "what a match does in a verification: hold an accept, report, or off",
         .text = &watch},
        {"false-match", "RATE", "the share of strangers who may match anyone (at first: 1%)",
         .text = &rate},
        {0},
    };
    const struct usage usage = {
        "groups [ACTION [GROUP [SPEAKER]...]] [OPTION]...",
        "Looks after groups of speakers, to identify callers in or to watch for.\n\n"
        "Actions:\n"
        "  list                     list the groups (the default)\n"
        "  set GROUP                make a group, or change what the options name\n"
        "  delete GROUP             delete a group, but not its speakers\n"
        "  members GROUP            list its speakers\n"
        "  add GROUP SPEAKER...     add enrolled speakers\n"
        "  remove GROUP SPEAKER...  take speakers out",
        "Example: viv --state /var/lib/vivd groups set fraud --watch hold",
        flags,
        0,
        SIZE_MAX};
    size_t action = ACTION_LIST, choice = 0;
    if (!cli_parse_client(cli, &usage, err) ||
        (cli->operands.count && !cli_choose(&action, cli, "the action", cli->operands.items[0],
                                            actions, COUNT(actions), err)) ||
        (watch &&
         !cli_choose(&choice, cli, "--watch", watch, watch_names, COUNT(watch_names), err)))
        return false;
    const size_t count = cli->operands.count;
    if (action == ACTION_LIST ? count > 1 : action >= ACTION_ADD ? count < 3 : count != 2)
        return FAIL_USAGE(cli, err, "%s takes %s", actions[action],
                          action == ACTION_LIST  ? "no group"
                          : action >= ACTION_ADD ? "a group and speakers"
                                                 : "one group");
    if (action != ACTION_SET && (watch || *rate))
        return FAIL_USAGE(cli, err, "--watch and --false-match go with set");
    Viv__V1__SetGroupRequest settings = VIV__V1__SET_GROUP_REQUEST__INIT;
    settings.watch = (Viv__V1__WatchAction)(watch ? choice + 1 : 0);
    settings.false_match_rate = (char *)rate;
    struct client *client = NULL;
    const bool ok =
        client_open(&client, cli, err) && act(cli, client, (enum action)action, &settings, err);
    client_free(client);
    return ok;
}
