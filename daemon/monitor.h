/* The daemon's watch on itself, on a loop of its own, so that it answers however busy or stuck the
 * others are. Ten times a second it measures load and delay, and sets admission's limit. All that
 * it reports is summed over tenants. */
#ifndef DAEMON_MONITOR_H
#define DAEMON_MONITOR_H

#include "daemon/daemon.h"

#include <event2/buffer.h>
#include <jansson.h>

enum { MONITOR_RECENT_SECONDS = 10, MONITOR_HISTORY_SECONDS = 300 };

/* The daemon's state at one moment. */
struct reading {
    struct tally totals; /* since the start */
    struct tally recent; /* what the last MONITOR_RECENT_SECONDS added */
    double recent_seconds;
    uint64_t recent_refusals;
    double load;        /* the cores that calls take */
    double budget;      /* and may take */
    double worker_load; /* the share of their time that the calls' workers are busy */
    unsigned channels;
    unsigned capacity; /* how many channels there is room for, at the present mix of calls */
    unsigned headroom;
    bool alive, draining;
    bool cut_off; /* from a shared database */
};

struct monitor;

/* For the main thread. It fills in the ports of `config` that were zero. Stop it between
 * daemon_drain() and daemon_close(), and free it after both. Those two take NULL. */
bool monitor_start(struct monitor **out, struct daemon *daemon, struct config *config,
                   struct error *err);
void monitor_stop(struct monitor *monitor);
void monitor_free(struct monitor *monitor);

/* Any thread may call. */
void monitor_read(struct monitor *monitor, struct reading *out);

/* One array a second, oldest first: channels, capacity, refusals, and in milliseconds the verdicts'
 * p50 and p99 and the queue's p99. For the monitor's own loop. NULL if out of memory. */
json_t *monitor_history(const struct monitor *monitor);

/* ---- Readings as others see them. Any thread may call. ---- */

const char *reading_state(const struct reading *reading);

/* Numbers, nulls, and objects of numbers, named as `viv status` prints them. */
json_t *reading_figures(const struct reading *reading, const struct daemon *daemon);

/* A figure to three decimals, or null if there is none. */
json_t *reading_number(double value);

/* In Prometheus's text format. */
void reading_write_metrics(struct evbuffer *out, const struct reading *reading,
                           const struct daemon *daemon);

#endif
