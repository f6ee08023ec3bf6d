/* Open-set identification: which member of a group is speaking, if any. It checks no words and
 * looks for no replay, so it never accepts. */
#include "call/identify.h"
#include "daemon/rosters.h"
#include "daemon/watch.h"

#include <stdio.h>

enum { CONVERSATION_MS = 120000 }; /* a session waits twice this for enough speech */

bool order_identify(struct order *order, const struct daemon *daemon,
                    const struct store_grant *grant, const char *group, bool patient,
                    struct error *err)
{
    if (!daemon_authorise(grant, mode_identify.roles, err))
        return false;
    if (!store_check_name(group, err))
        return FAIL_WITHIN(err, "group");
    *order = (struct order){
        .mode = &mode_identify, .grant = *grant, .policy = *daemon->policy, .patient = patient};
    snprintf(order->group, sizeof order->group, "%s", group);
    if (patient)
        order->policy.max_call_ms = CONVERSATION_MS;
    return rosters_check(daemon->rosters, err);
}

static bool check(struct order *order, struct store_tx *tx, struct error *err)
{
    struct store_group group;
    return store_get_group(tx, order->grant.tenant, order->group, &group, err) &&
           group_authorise(&group, &order->grant, err);
}

static bool start(struct attempt *attempt, struct audio_format format, struct error *err)
{
    struct order *order = &attempt->order;
    return order_check(order, attempt->daemon, err) &&
           call_identify(&attempt->call, attempt->daemon->models, &order->policy, format,
                         order->patient, err);
}

static bool search(struct attempt *attempt, const struct embedding *voice, struct error *err)
{
    const struct order *order = &attempt->order;
    struct store_tx *tx = NULL;
    struct store_group group;
    const bool ok = store_read_begin(&tx, attempt->daemon->crew.store, err) &&
                    store_get_group(tx, order->grant.tenant, order->group, &group, err) &&
                    rosters_search(&attempt->result.sightings, attempt->daemon->rosters, tx, &group,
                                   voice, MAX_SIGHTINGS, err);
    store_read_end(tx);
    return ok;
}

static bool conclude(struct attempt *attempt, struct error *err)
{
    const struct sightings *found = &attempt->result.sightings;
    struct outcome *outcome = &attempt->result.outcome;
    const struct embedding *voice =
        call_outcome(attempt->call) ? call_identified_voice(attempt->call) : NULL;
    if (!voice)
        return true;
    while (!search(attempt, voice, err))
        if (err->code != ERROR_ABORTED)
            return false;
    if (found->count > 0 && found->at[0].matches)
        outcome->reason = REASON_IDENTIFIED;
    else if (found->unchecked == 0)
        outcome->reason = REASON_NOBODY;
    return true;
}

const struct mode mode_identify = {
    .action = "identify",
    .roles = MAY_VERIFY,
    .check = check,
    .start = start,
    .conclude = conclude,
};
