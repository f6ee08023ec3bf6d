#include "daemon/watch.h"

#include "call/identify.h"
#include "call/talk.h"
#include "daemon/rebuild.h"
#include "daemon/rosters.h"

#include <stdlib.h>

bool group_authorise(const struct store_group *group, const struct store_grant *grant,
                     struct error *err)
{
    return group->watch == WATCH_OFF || grant->scratch ||
           daemon_authorise(grant, MAY_ADMINISTER, err) ||
           FAIL_WITHIN(err, "\"%s\" is a watch list", group->name);
}

static bool has_voice(const struct attempt *attempt)
{
    return attempt->order.mode->ask != ASK_NOTHING && attempt->voiced;
}

static int best_first(const void *a, const void *b)
{
    const float x = ((const struct sighting *)a)->score, y = ((const struct sighting *)b)->score;
    return (x < y) - (x > y);
}

static bool search_lists(struct attempt *attempt, const struct embedding *voice,
                         struct store_tx *tx, struct error *err)
{
    struct sightings *all = &attempt->result.sightings;
    struct store_group lists[STORE_MAX_WATCH_LISTS];
    size_t count = 0;
    *all = (struct sightings){.source = SIGHTED_IN_WATCH_LISTS};
    if (!store_list_watch_lists(tx, attempt->order.grant.tenant, lists, &count, err))
        return false;
    for (const struct store_group *list = lists; list < lists + count; list++) {
        struct sightings found;
        if (!rosters_search(&found, attempt->daemon->rosters, tx, list, voice, 1, err))
            return false;
        all->unchecked += found.unchecked;
        all->premature |= found.unchecked > 0 && list->watch == WATCH_HOLD;
        if (found.count > 0 && found.at[0].matches) {
            all->at[all->count++] = found.at[0];
            attempt->order.chain.listed |= list->watch == WATCH_HOLD;
        }
    }
    qsort(all->at, all->count, sizeof *all->at, best_first);
    return true;
}

static bool hear_voice(struct embedding *out, const struct attempt *attempt, struct error *err)
{
    if (attempt->order.print != PRINT_FREE)
        return call_utterance_voice(out, attempt->call, attempt->daemon->models, err);
    return call_talk_embedding(out, attempt->call) ||
           FAIL(err, ERROR_PRECONDITION, "watch lists need a scorer that uses the voice network");
}

static bool search(struct attempt *attempt, struct error *err)
{
    struct embedding voice;
    if (!hear_voice(&voice, attempt, err))
        return false;
    /* Asked before the read, which then sees all that was rebuilt. One who can't be rebuilt must
     * not stop the tenant's calls for good. */
    const bool rebuilding = rebuild_progress(attempt->daemon->rebuild).listed;
    bool ok;
    do {
        struct store_tx *tx = NULL;
        ok = store_read_begin(&tx, attempt->daemon->crew.store, err) &&
             search_lists(attempt, &voice, tx, err);
        store_read_end(tx);
    } while (!ok && err->code == ERROR_ABORTED);
    attempt->result.sightings.premature &= rebuilding;
    return ok;
}

static bool has_lists(bool *any, const struct attempt *attempt, struct store_tx *tx,
                      struct error *err)
{
    struct store_group lists[STORE_MAX_WATCH_LISTS];
    size_t count = 0;
    const bool ok = store_list_watch_lists(tx, attempt->order.grant.tenant, lists, &count, err);
    *any = count > 0;
    return ok;
}

bool watch_prepare(struct attempt *attempt, struct error *err)
{
    struct order *order = &attempt->order;
    if (order->mode->ask == ASK_NOTHING ||
        !*rosters_hint(attempt->daemon->rosters, order->grant.tenant))
        return true;
    struct store_tx *tx = NULL;
    const bool ok = store_read_begin(&tx, attempt->daemon->crew.store, err) &&
                    has_lists(&attempt->watched, attempt, tx, err);
    store_read_end(tx);
    /* An early rejection would cut short the very calls that a list is for. */
    order->policy.early_verdicts &= !attempt->watched || order->mode->ask != ASK_PHRASE;
    return ok;
}

bool watch_search(struct attempt *attempt, struct error *err)
{
    attempt->voiced = attempt->result.outcome.scored;
    return !attempt->watched || !has_voice(attempt) || search(attempt, err);
}

/* search() reads for itself, since what this commit has written may yet be undone. */
static bool catch_up(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    bool any = false;
    if (!has_lists(&any, attempt, tx, err))
        return false;
    if (any)
        *rosters_hint(attempt->daemon->rosters, attempt->order.grant.tenant) = true;
    return !any || search(attempt, err);
}

/* The row is the listed speaker's, so that the claimed one's export doesn't show the list. */
static bool audit(const struct sighting *sighting, const char *action, struct store_audit row,
                  struct store_tx *tx, struct error *err)
{
    row.action = action;
    row.speaker.name = sighting->speaker;
    row.detail = sighting->group;
    row.scored = true;
    row.score = sighting->score;
    return store_add_audit(tx, &row, err);
}

bool watch_settle(struct attempt *attempt, struct store_audit row, struct store_tx *tx,
                  struct error *err)
{
    struct sightings *sightings = &attempt->result.sightings;
    struct outcome *outcome = &attempt->result.outcome;
    if (attempt->order.mode->ask == ASK_NOTHING)
        return outcome->reason != REASON_IDENTIFIED ||
               audit(&sightings->at[0], "identified", row, tx, err);
    if (has_voice(attempt) && sightings->source == NOT_SIGHTED && !catch_up(attempt, tx, err))
        return false;
    for (size_t i = 0; i < sightings->count; i++)
        if (!audit(&sightings->at[i], "watch_hit", row, tx, err))
            return false;
    sightings->held = attempt->order.chain.listed && outcome->verdict == VERDICT_ACCEPT;
    if (sightings->held) {
        outcome->verdict = VERDICT_INCONCLUSIVE;
        outcome->reason = REASON_UNSURE;
    }
    return !sightings->premature || outcome->verdict != VERDICT_ACCEPT ||
           FAIL(err, ERROR_UNAVAILABLE,
                "a watch list is being rebuilt for new models: try again soon");
}
