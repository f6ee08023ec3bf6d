#include "daemon/detour.h"

bool detour_plan(struct detour *out, struct daemon *daemon, struct attempt *attempt,
                 struct error *err)
{
    const struct config *config = daemon->config;
    if (!*config->embedding_model)
        return true;
    *out = (struct detour){.due = attempt->order.finish, .lane = LANE_BULK};
    if (!call_appeal(&out->appeal, attempt->call, err))
        return false;
    if (!out->appeal.network)
        return true;
    out->lane = LANE_APPEALS;
    out->due = daemon->appeals++ < config->embedding_queue;
    if (!out->due) {
        daemon->appeals--;
        cascade_turn_away(attempt->call);
        attempt->result.outcome = *call_outcome(attempt->call);
    }
    return true;
}

bool detour_take(struct detour *detour, struct daemon *daemon, struct attempt *attempt,
                 struct error *err)
{
    detour->due = false;
    if (!detour->appeal.network)
        return true;
    const bool ok = cascade_decide(attempt->call, &detour->appeal, NULL, err);
    daemon->appeals--;
    attempt->result.outcome = *call_outcome(attempt->call);
    return ok;
}
