#include "daemon/rpc_sightings.h"

/* No lockout counts a search, so its scores would let a caller's script tune a voice unhindered. */
static void write_candidates(struct rpc_sightings *room, const struct sightings *sightings,
                             const struct store_grant *grant)
{
    for (size_t i = 0; i < sightings->count; i++) {
        Viv__V1__Candidate *candidate = room->pointers[i] = &room->candidates[i];
        viv__v1__candidate__init(candidate);
        candidate->speaker = (char *)sightings->at[i].speaker;
        candidate->group = (char *)sightings->at[i].group;
        candidate->matches = sightings->at[i].matches;
        candidate->scored = daemon_may(grant, MAY_ENROL);
        candidate->score = candidate->scored ? sightings->at[i].score : 0;
    }
}

void rpc_write_sightings(Viv__V1__Outcome *outcome, struct rpc_sightings *room,
                         const struct result *result, const struct store_grant *grant)
{
    const struct sightings *sightings = &result->sightings;
    write_candidates(room, sightings, grant);
    if (sightings->source == SIGHTED_IN_GROUP) {
        Viv__V1__Identification *found = outcome->identification = &room->identification;
        viv__v1__identification__init(found);
        if (result->outcome.reason == REASON_IDENTIFIED)
            found->speaker = (char *)sightings->at[0].speaker;
        found->candidates = room->pointers;
        found->n_candidates = sightings->count;
        found->unchecked = (uint32_t)sightings->unchecked;
    } else if (sightings->count > 0 || sightings->unchecked > 0 || sightings->held) {
        Viv__V1__WatchReport *report = outcome->watch = &room->watch;
        viv__v1__watch_report__init(report);
        report->hits = room->pointers;
        report->n_hits = sightings->count;
        report->held = sightings->held;
        report->unchecked = (uint32_t)sightings->unchecked;
    }
}
