/* Keeps the pretrained network off the workers that hear calls. A call whose outcome needs it makes
 * a detour through another lane: an appeal through the network's own, whose queue is bounded, and
 * the last take of an enrolment through the bulk one. Whoever has the attempt may call. */
#ifndef DAEMON_DETOUR_H
#define DAEMON_DETOUR_H

#include "call/cascade.h"
#include "daemon/mode.h"

struct detour {
    bool due;
    enum lane lane;
    struct appeal appeal;
};

/* For an attempt that has its outcome, which it makes `busy` if the queue is full. A detour that
 * is due holds a place in the queue until it is taken. */
bool detour_plan(struct detour *out, struct daemon *daemon, struct attempt *attempt,
                 struct error *err);

/* On a worker of the detour's lane. It may change the attempt's outcome. */
bool detour_take(struct detour *detour, struct daemon *daemon, struct attempt *attempt,
                 struct error *err);

#endif
