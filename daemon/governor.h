/* Decides how much demand the box can carry, from what it has been carrying. It reads no clock, and
 * one thread uses it.
 *
 * Demand is the sum of the open calls' costs on the workers. Sockets, the store and the kernel add
 * to that by a factor, which is measured. Where CPU time tells only part of the story, because a
 * neighbour takes the cores or one loop is the bottleneck, work waits, and the budget gives way. */
#ifndef DAEMON_GOVERNOR_H
#define DAEMON_GOVERNOR_H

#include <stdbool.h>

/* One short interval. Load, demand and budget are in cores. */
struct governor_sample {
    double seconds;
    double load;     /* the CPU that calls took, on every thread */
    double demand;   /* what their costs add up to */
    double refusals; /* a second */
    double allowed;  /* the operator's budget */
    bool late;       /* work waited too long for a thread */
};

struct governor {
    double load, demand, refusals, lateness; /* smoothed */
    double factor;                           /* load per unit of demand */
    double share; /* of the operator's budget, that can be had without delay */

    double limit; /* the demand that would use up the budget */
    /* Whether to refuse at the limit. At low load, caches are cold and ticks nearly empty, so the
     * limit is too low, and would turn away a burst that the box can carry. */
    bool busy;
};

void governor_init(struct governor *governor);
void governor_update(struct governor *governor, struct governor_sample sample);

#endif
