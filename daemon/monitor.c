#include "daemon/monitor.h"

#include "base/clock.h"
#include "daemon/governor.h"
#include "daemon/monitor_ports.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>

enum { SAMPLE_MS = 100, SAMPLES_PER_SECOND = 10, STUCK_MS = 30000, NS_PER_MS = 1000000 };

/* Of a tick. One tick's audio must be done with before the next one's comes. */
static const double LATE_TICKS = 1.5;

/* Travels as a call's audio does, through a loop to a worker, so its delay is theirs. */
struct probe {
    struct task task;
    struct job job;
    struct loop *loop;
    struct tally *tally;
    atomic_llong sent_ns; /* zero while it is at home */
    atomic_llong delay_ns;
};

struct second {
    struct tally totals;
    int64_t at_ns, worker_ns;
    uint64_t refusals;
};

struct point {
    float values[6];
};

struct monitor {
    struct second seconds[MONITOR_RECENT_SECONDS + 1]; /* a ring, like `history` */
    struct reading latest;                             /* all that can't be read afresh */
    pthread_mutex_t lock;                              /* guards `latest` and `governor` */
    struct governor governor;
    struct daemon *daemon;
    struct loop *loop;
    struct event *timer;
    struct monitor_ports *ports;
    struct probe *probes;
    int64_t sampled_ns, calls_cpu_ns;
    uint64_t refusals, samples, second_count;
    struct point history[MONITOR_HISTORY_SECONDS];
};

/* ---- Probes ---- */

static bool probe_work(struct job *job, struct error *err)
{
    (void)err;
    struct probe *probe = OWNER(job, struct probe, job);
    probe->delay_ns = clock_monotonic_ns() - probe->sent_ns;
    return true;
}

static void probe_done(struct job *job, const struct error *err)
{
    (void)err;
    struct probe *probe = OWNER(job, struct probe, job);
    histogram_add(&probe->tally->queue_delay, probe->delay_ns);
    probe->sent_ns = 0;
}

static void probe_arrive(struct task *task)
{
    struct probe *probe = OWNER(task, struct probe, task);
    probe->job = (struct job){.work = probe_work, .done = probe_done, .lane = LANE_CALLS};
    if (!loop_is_stopping(probe->loop))
        loop_submit(probe->loop, &probe->job);
}

/* Returns the longest delay of those that were sent before. */
static int64_t send_probes(struct monitor *monitor, int64_t now_ns)
{
    int64_t longest_ns = 0;
    for (unsigned i = 0; i < monitor->daemon->loop_count; i++) {
        struct probe *probe = &monitor->probes[i];
        const int64_t sent_ns = probe->sent_ns;
        const int64_t delay_ns = sent_ns ? now_ns - sent_ns : probe->delay_ns;
        if (delay_ns > longest_ns)
            longest_ns = delay_ns;
        if (!sent_ns) {
            probe->sent_ns = now_ns;
            loop_post(probe->loop, &probe->task);
        }
    }
    return longest_ns;
}

/* ---- Sampling ---- */

static void sum_tallies(struct tally *out, const struct daemon *daemon)
{
    memset(out, 0, sizeof *out);
    for (unsigned i = 0; i < daemon->loop_count; i++)
        tally_add(out, &daemon->tallies[i], 1);
}

/* Work that yields to calls takes nothing from them. */
static int64_t calls_cpu_ns(const struct daemon *daemon)
{
    int64_t ns = clock_cpu_ns();
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (lane != LANE_CALLS)
            ns -= pool_cpu_ns(daemon->crew.pools[lane]);
    return ns;
}

static void govern(struct monitor *monitor, int64_t now_ns)
{
    struct daemon *daemon = monitor->daemon;
    struct governor *governor = &monitor->governor;
    const unsigned percent = daemon->config->max_load_percent;
    const int64_t cpu_ns = calls_cpu_ns(daemon);
    const double elapsed_ns = (double)(now_ns - monitor->sampled_ns);
    const uint64_t refusals = admission_refusals(&daemon->admission);
    const double delay_ms = (double)send_probes(monitor, now_ns) / NS_PER_MS;
    const struct governor_sample sample = {
        .seconds = elapsed_ns / 1e9,
        .load = fmax(0, (double)(cpu_ns - monitor->calls_cpu_ns) / elapsed_ns),
        .demand = (double)daemon->admission.demand / COSTS_PER_CORE,
        .refusals = (double)(refusals - monitor->refusals) * 1e9 / elapsed_ns,
        .allowed = daemon->cores * (percent ? percent : 100) / 100,
        .late = delay_ms > LATE_TICKS * daemon->config->batch_ms};
    monitor->sampled_ns = now_ns;
    monitor->calls_cpu_ns = cpu_ns;
    monitor->refusals = refusals;

    pthread_mutex_lock(&monitor->lock);
    governor_update(governor, sample);
    monitor->latest.load = governor->load;
    monitor->latest.budget = sample.allowed * governor->share;
    monitor->latest.alive = delay_ms < STUCK_MS || daemon->draining;
    pthread_mutex_unlock(&monitor->lock);

    const bool limited = percent && governor->busy;
    daemon->admission.limit = limited ? llround(ceil(governor->limit * COSTS_PER_CORE)) : 0;
    /* A low priority is not enough under a quota, which throttles all threads alike. */
    pool_allow(daemon->crew.pools[LANE_BULK], limited ? 1 : daemon->worker_count);
}

static struct second *seconds_ago(struct monitor *monitor, uint64_t seconds)
{
    const uint64_t index = monitor->second_count > seconds ? monitor->second_count - seconds : 0;
    return &monitor->seconds[index % COUNT(monitor->seconds)];
}

static void subtract(struct tally *out, const struct second *later, const struct second *earlier)
{
    memcpy(out, &later->totals, sizeof *out);
    tally_add(out, &earlier->totals, -1);
}

static void note_second(struct second *second, const struct daemon *daemon, int64_t now_ns)
{
    sum_tallies(&second->totals, daemon);
    second->at_ns = now_ns;
    second->worker_ns = pool_cpu_ns(daemon->crew.pools[LANE_CALLS]);
    second->refusals = admission_refusals(&daemon->admission);
}

static void close_second(struct monitor *monitor, int64_t now_ns)
{
    const struct daemon *daemon = monitor->daemon;
    monitor->second_count++;
    note_second(seconds_ago(monitor, 0), daemon, now_ns);
    const struct second *now = seconds_ago(monitor, 0), *last = seconds_ago(monitor, 1),
                        *first = seconds_ago(monitor, MONITOR_RECENT_SECONDS);

    struct reading reading, *latest = &monitor->latest;
    pthread_mutex_lock(&monitor->lock);
    subtract(&latest->recent, now, first);
    latest->recent_seconds = (double)(now_ns - first->at_ns) / 1e9;
    latest->recent_refusals = now->refusals - first->refusals;
    latest->worker_load = (double)(now->worker_ns - last->worker_ns) /
                          (double)(now_ns - last->at_ns) / daemon->worker_count;
    pthread_mutex_unlock(&monitor->lock);

    monitor_read(monitor, &reading);
    subtract(&reading.recent, now, last);
    monitor->history[(monitor->second_count - 1) % MONITOR_HISTORY_SECONDS] = (struct point){{
        (float)reading.channels,
        (float)reading.capacity,
        (float)(now->refusals - last->refusals),
        (float)histogram_quantile(&reading.recent.verdict_latency, 0.5),
        (float)histogram_quantile(&reading.recent.verdict_latency, 0.99),
        (float)histogram_quantile(&reading.recent.queue_delay, 0.99),
    }};
    if (reading.alive)
        sd_notify(0, "WATCHDOG=1");
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct monitor *monitor = context;
    const int64_t now_ns = clock_monotonic_ns();
    govern(monitor, now_ns);
    if (++monitor->samples % SAMPLES_PER_SECOND == 0) {
        close_second(monitor, now_ns);
        monitor_ports_resume(monitor->ports);
    }
    timer_set(monitor->timer, SAMPLE_MS);
}

/* ---- Reading ---- */

void monitor_read(struct monitor *monitor, struct reading *out)
{
    const struct daemon *daemon = monitor->daemon;
    const struct admission *admission = &daemon->admission;
    pthread_mutex_lock(&monitor->lock);
    memcpy(out, &monitor->latest, sizeof *out);
    const double limit = monitor->governor.limit * COSTS_PER_CORE;
    const bool busy = monitor->governor.busy;
    pthread_mutex_unlock(&monitor->lock);

    sum_tallies(&out->totals, daemon);
    out->draining = daemon->draining;
    out->cut_off = store_is_away(daemon->crew.store);
    out->channels = admission->channels;
    const double demand = (double)admission->demand;
    const double each = out->channels && demand > 0
                            ? demand / out->channels
                            : admission_estimate(admission, &admission->mean);
    /* Short of busy, half of the budget is free, whatever cold caches make calls seem to cost. */
    const double fit = fmax(limit / each, busy ? 0 : 2.0 * out->channels + 1);
    out->capacity = (unsigned)fmin(fit, daemon->config->max_channels);
    out->headroom = out->capacity > out->channels ? out->capacity - out->channels : 0;
}

json_t *monitor_history(const struct monitor *monitor)
{
    const uint64_t end = monitor->second_count;
    json_t *history = json_array();
    for (uint64_t i = end > MONITOR_HISTORY_SECONDS ? end - MONITOR_HISTORY_SECONDS : 0; i < end;
         i++) {
        const struct point *point = &monitor->history[i % MONITOR_HISTORY_SECONDS];
        json_t *row = json_array();
        for (size_t j = 0; j < COUNT(point->values); j++)
            json_array_append_new(row, reading_number(point->values[j]));
        json_array_append_new(history, row);
    }
    return history;
}

/* ---- Starting and stopping ---- */

bool monitor_start(struct monitor **out, struct daemon *daemon, struct config *config,
                   struct error *err)
{
    struct monitor *monitor = *out = aligned_alloc(alignof(struct monitor), sizeof *monitor);
    if (!monitor)
        return FAIL_MEMORY(err);
    memset(monitor, 0, sizeof *monitor);
    pthread_mutex_init(&monitor->lock, NULL);
    governor_init(&monitor->governor);
    monitor->daemon = daemon;
    if (!loop_new(&monitor->loop, &daemon->crew, err))
        return false;
    struct event_base *base = loop_base(monitor->loop);
    if (!(monitor->probes = calloc(daemon->loop_count, sizeof *monitor->probes)) ||
        !(monitor->timer = evtimer_new(base, on_timer, monitor)))
        return FAIL_MEMORY(err);
    for (unsigned i = 0; i < daemon->loop_count; i++)
        monitor->probes[i] = (struct probe){
            .task.run = probe_arrive, .loop = daemon->loops[i], .tally = &daemon->tallies[i]};

    /* A first sample, of no load, so that there is something to read at once. */
    monitor->calls_cpu_ns = calls_cpu_ns(daemon);
    note_second(monitor->seconds, daemon, clock_monotonic_ns());
    govern(monitor, clock_monotonic_ns());
    timer_set(monitor->timer, SAMPLE_MS);
    return monitor_ports_open(&monitor->ports, daemon, config, base, err) &&
           loop_start(monitor->loop, err);
}

void monitor_stop(struct monitor *monitor)
{
    if (!monitor || !monitor->loop)
        return;
    loop_stop(monitor->loop, 0);
    loop_join(monitor->loop);
    monitor_ports_close(monitor->ports);
    if (monitor->timer)
        event_free(monitor->timer);
    loop_free(monitor->loop);
}

void monitor_free(struct monitor *monitor)
{
    if (!monitor)
        return;
    pthread_mutex_destroy(&monitor->lock);
    free(monitor->probes);
    free(monitor);
}
