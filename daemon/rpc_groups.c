/* viv.v1.Groups. */
#include "daemon/rosters.h"
#include "daemon/rpc_values.h"
#include "daemon/sketching.h"
#include "daemon/watch.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

/* Each new member's voiceprint is read on the store's thread, while verdicts wait. */
enum { MAX_CHANGES = 100, MAX_PAGE = 1000 };

static const double default_false_match_rate = 0.01;

static_assert(VIV__V1__WATCH_ACTION__REPORT == WATCH_REPORT + 1, "actions match");

static bool open_group(struct store_group *out, const struct rpc *rpc, struct store_tx *tx,
                       const char *name, struct error *err)
{
    return store_get_group(tx, rpc->grant.tenant, name, out, err) &&
           group_authorise(out, &rpc->grant, err);
}

static bool write_group(Viv__V1__Group *out, struct store_tx *tx, const struct store_group *group,
                        struct error *err)
{
    size_t members = 0;
    const bool ok = store_get_member_count(tx, group->id, &members, err);
    viv__v1__group__init(out);
    out->name = (char *)group->name;
    out->watch = (Viv__V1__WatchAction)(group->watch + 1);
    out->false_match_rate = group->false_match_rate;
    out->members = (uint32_t)members;
    return ok;
}

static bool reply_group(struct rpc *rpc, struct store_tx *tx, const char *name, struct error *err)
{
    struct store_group group;
    Viv__V1__Group reply;
    return open_group(&group, rpc, tx, name, err) && write_group(&reply, tx, &group, err) &&
           rpc_reply(rpc, &reply.base, err);
}

static bool set_group(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    static const char *const watch_names[] = {"off", "hold", "report"};
    const Viv__V1__SetGroupRequest *request = rpc->request;
    struct store_group group = {.false_match_rate = default_false_match_rate};
    if (!store_check_name(request->group, err))
        return FAIL_WITHIN(err, "group");
    if ((unsigned)request->watch > VIV__V1__WATCH_ACTION__REPORT)
        return FAIL(err, ERROR_INVALID, "the watch action is unknown");
    if (!open_group(&group, rpc, tx, request->group, err) && err->code != ERROR_NOT_FOUND)
        return false;
    snprintf(group.name, sizeof group.name, "%s", request->group);
    if (request->watch)
        group.watch = (enum store_watch)(request->watch - 1);
    if (*request->false_match_rate &&
        !policy_parse_rate(&group.false_match_rate, request->false_match_rate, err))
        return FAIL_WITHIN(err, "false_match_rate");
    if (group.watch != WATCH_OFF)
        *rosters_hint(rpc->daemon->rosters, rpc->grant.tenant) = true;
    char detail[STORE_NAME_SIZE + 64];
    snprintf(detail, sizeof detail, "%s: watch %s, false matches %g", group.name,
             watch_names[group.watch], group.false_match_rate);
    return group_authorise(&group, &rpc->grant, err) &&
           (group.watch == WATCH_OFF || rosters_check(rpc->daemon->rosters, err)) &&
           store_put_group(tx, rpc->grant.tenant, &group, err) &&
           rpc_audit(rpc, tx, "set_group", NULL, detail, err) &&
           reply_group(rpc, tx, group.name, err);
}

static bool list_groups(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    struct {
        struct store_group rows[STORE_MAX_GROUPS];
        Viv__V1__Group groups[STORE_MAX_GROUPS], *pointers[STORE_MAX_GROUPS];
    } *room = malloc(sizeof *room);
    if (!room)
        return FAIL_MEMORY(err);
    Viv__V1__GroupList reply = VIV__V1__GROUP_LIST__INIT;
    size_t count = 0;
    bool ok = store_list_groups(tx, rpc->grant.tenant, room->rows, &count, err);
    reply.groups = room->pointers;
    for (size_t i = 0; ok && i < count; i++) {
        if (group_authorise(&room->rows[i], &rpc->grant, &(struct error){0})) {
            ok = write_group(&room->groups[i], tx, &room->rows[i], err);
            reply.groups[reply.n_groups++] = &room->groups[i];
        }
    }
    ok = ok && rpc_reply(rpc, &reply.base, err);
    free(room);
    return ok;
}

static bool delete_group(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__GroupRef *request = rpc->request;
    struct store_group group;
    return open_group(&group, rpc, tx, request->group, err) &&
           store_erase_group(tx, rpc->grant.tenant, group.name, err) &&
           rpc_audit(rpc, tx, "delete_group", NULL, group.name, err);
}

/* ---- Members ---- */

/* Once it is in memory the group follows this change, so that no call has to read it all. */
static bool prepare(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__MembersRequest *request = rpc->request;
    struct store_group group;
    if (request->n_speakers > MAX_CHANGES)
        return FAIL(err, ERROR_INVALID, "a request may name %d speakers", MAX_CHANGES);
    return open_group(&group, rpc, tx, request->group, err) &&
           rosters_load(rpc->daemon->rosters, tx, &group, err);
}

static bool change_members(struct rpc *rpc, struct store_tx *tx, bool joining, struct error *err)
{
    const Viv__V1__MembersRequest *request = rpc->request;
    struct store_group group;
    bool ok = open_group(&group, rpc, tx, request->group, err);
    for (size_t i = 0; ok && i < request->n_speakers; i++) {
        const struct speaker_id id = {rpc->grant.tenant, request->speakers[i], PRINT_PHRASE};
        bool changed = false;
        ok = joining ? store_add_member(tx, group.id, id, &changed, err) &&
                           sketching_seat(tx, rpc->daemon, id, err)
                     : store_remove_member(tx, group.id, id, &changed, err);
        ok = ok && (!changed || rpc_audit(rpc, tx, joining ? "join_group" : "leave_group", id.name,
                                          group.name, err));
    }
    return ok && reply_group(rpc, tx, group.name, err);
}

static bool add_members(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    return change_members(rpc, tx, true, err);
}

static bool remove_members(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    return change_members(rpc, tx, false, err);
}

static bool list_members(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__ListMembersRequest *request = rpc->request;
    const size_t size =
        request->page_size == 0 || request->page_size > MAX_PAGE ? MAX_PAGE : request->page_size;
    const struct speaker_id after = {rpc->grant.tenant, request->page_token, PRINT_PHRASE};
    char(*names)[STORE_NAME_SIZE] = malloc((size + 1) * sizeof *names), *pointers[MAX_PAGE];
    struct store_group group;
    size_t count = 0; /* one more than a page shows a next one */
    bool ok = (names || FAIL_MEMORY(err)) && open_group(&group, rpc, tx, request->group, err) &&
              store_list_members(tx, group.id, after, names, size + 1, &count, err);
    if (ok) {
        Viv__V1__MemberPage page = VIV__V1__MEMBER_PAGE__INIT;
        page.speakers = pointers;
        for (; page.n_speakers < count && page.n_speakers < size; page.n_speakers++)
            pointers[page.n_speakers] = names[page.n_speakers];
        if (count > size)
            page.next_page_token = names[size - 1];
        ok = rpc_reply(rpc, &page.base, err);
    }
    free(names);
    return ok;
}

const struct method group_methods[] = {
    {"SetGroup", &viv__v1__set_group_request__descriptor, MAY_ENROL, .commit = set_group},
    {"ListGroups", &viv__v1__empty__descriptor, MAY_ENROL, .read = list_groups},
    {"DeleteGroup", &viv__v1__group_ref__descriptor, MAY_ENROL, .commit = delete_group},
    {"AddMembers", &viv__v1__members_request__descriptor, MAY_ENROL, .read = prepare,
     .commit = add_members},
    {"RemoveMembers", &viv__v1__members_request__descriptor, MAY_ENROL, .read = prepare,
     .commit = remove_members},
    {"ListMembers", &viv__v1__list_members_request__descriptor, MAY_ENROL, .read = list_members},
    {0},
};
