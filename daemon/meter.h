/* One call's channel, and its part in the counts and the log. It belongs to the call's loop, except
 * where noted. One call in sixteen is timed, since reading a thread's CPU clock is a system call.
 */
#ifndef DAEMON_METER_H
#define DAEMON_METER_H

#include "daemon/mode.h"

struct meter {
    struct daemon *daemon;
    struct tally *tally;
    struct cost *costs; /* of its mode */
    unsigned transport, codec, cost;
    bool timed;
    int64_t cpu_ns;  /* the worker's, while one has the call */
    int64_t sent_ns; /* the session sets it whenever audio leaves for a worker */
    size_t lost;     /* the session adds the 8 kHz samples that never came */
};

/* Takes a channel, or refuses the call. */
bool meter_open(struct meter *meter, struct daemon *daemon, const struct loop *loop,
                const struct mode *mode, const char *transport, struct error *err);

void meter_set_codec(struct meter *meter, enum encoding encoding);

/* On a worker, around all that it does for the call. */
void meter_start_work(struct meter *meter);
void meter_stop_work(struct meter *meter);

/* Gives the channel back. Exactly one of `result` and `err` is NULL. */
void meter_close(struct meter *meter, const char *call_id, const struct order *order,
                 const struct result *result, const struct error *err);

#endif
