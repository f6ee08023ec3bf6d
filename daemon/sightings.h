/* Whom a caller sounds like, in the groups that were searched. A plain value. */
#ifndef DAEMON_SIGHTINGS_H
#define DAEMON_SIGHTINGS_H

#include "store/groups.h"

enum { MAX_SIGHTINGS = STORE_MAX_WATCH_LISTS };

/* An identification's candidates, or the best match in each watch list that has one. */
struct sightings {
    struct sighting {
        char speaker[STORE_NAME_SIZE], group[STORE_NAME_SIZE];
        float score;
        bool matches;
    } at[MAX_SIGHTINGS]; /* from the best down */
    size_t count;
    size_t unchecked; /* members whose voiceprints have yet to be rebuilt */
    enum { NOT_SIGHTED, SIGHTED_IN_GROUP, SIGHTED_IN_WATCH_LISTS } source;
    bool premature; /* some of those are on a list that holds, and will soon be searched */
    bool held;      /* a watch list made an accept inconclusive */
};

#endif
