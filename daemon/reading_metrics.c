/* A reading as Prometheus's metrics. Every label's value is one of our own names. */
#include "base/clock.h"
#include "base/process.h"
#include "daemon/monitor.h"
#include "daemon/rebuild.h"
#include <config.h>

#define COUNTER "counter"
#define GAUGE "gauge"

/* The metric whose samples are being written. */
struct family {
    struct evbuffer *out;
    const char *name;
};

static struct family begin(struct evbuffer *out, const char *name, const char *type,
                           const char *help)
{
    evbuffer_add_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    return (struct family){out, name};
}

static void only(struct family family, double value)
{
    evbuffer_add_printf(family.out, "%s %.15g\n", family.name, value);
}

static void labelled(struct family family, const char *label, const char *text, double value)
{
    evbuffer_add_printf(family.out, "%s{%s=\"%s\"} %.15g\n", family.name, label, text, value);
}

static void each(struct family family, const char *label, const char *const *names,
                 const counter *counts, size_t size, double unit)
{
    for (size_t i = 0; i < size; i++)
        labelled(family, label, names[i], (double)counts[i] * unit);
}

static void histogram(struct family family, const struct histogram *counts)
{
    const char *name = family.name;
    unsigned long long count = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS - 1; i++) {
        count += counts->buckets[i];
        evbuffer_add_printf(family.out, "%s_bucket{le=\"%g\"} %llu\n", name,
                            bucket_bounds_us[i] / 1e6, count);
    }
    count += counts->buckets[HISTOGRAM_BUCKETS - 1];
    evbuffer_add_printf(family.out, "%s_bucket{le=\"+Inf\"} %llu\n%s_sum %.6f\n%s_count %llu\n",
                        name, count, name, (double)counts->sum_us / 1e6, name, count);
}

static void write_process(struct evbuffer *out, const struct reading *reading,
                          const struct daemon *daemon)
{
    const int64_t uptime_ms = clock_monotonic_ms() - daemon->started_ms;
    labelled(begin(out, "vivd_build_info", GAUGE, "Always 1."), "version", PACKAGE_VERSION, 1);
    only(begin(out, "vivd_ready", GAUGE,
               "1 unless the daemon is stuck, draining or without its database."),
         reading->alive && !reading->draining && !reading->cut_off);
    only(begin(out, "vivd_config_reload_failed", GAUGE, "1 if the last reload was refused."),
         daemon->reload_failed);
    only(begin(out, "vivd_uptime_seconds", GAUGE, "Time since the start."),
         (double)uptime_ms / 1e3);
    only(begin(out, "vivd_connections", GAUGE, "Open TCP connections."), daemon->connections);
    only(begin(out, "process_cpu_seconds_total", COUNTER, "User and system CPU time."),
         (double)clock_cpu_ns() / 1e9);
    only(begin(out, "process_resident_memory_bytes", GAUGE, "Resident memory."),
         (double)process_resident_bytes());
}

static void write_capacity(struct evbuffer *out, const struct reading *reading,
                           const struct daemon *daemon)
{
    struct family family = begin(out, "vivd_channels", GAUGE, "Calls in progress.");
    for (size_t transport = 0; transport < TRANSPORTS; transport++)
        for (size_t codec = 0; codec < CODECS; codec++)
            evbuffer_add_printf(out, "%s{transport=\"%s\",codec=\"%s\"} %llu\n", family.name,
                                transport_names[transport], codec_names[codec],
                                (unsigned long long)reading->totals.channels[transport][codec]);
    only(begin(out, "vivd_channels_limit", GAUGE, "The setting max_channels."),
         daemon->config->max_channels);
    only(begin(out, "vivd_channels_capacity", GAUGE,
               "Estimated channels that fit, at the present mix of calls."),
         reading->capacity);
    only(begin(out, "vivd_cpu_cores", GAUGE, "Cores granted by affinity and quota."),
         daemon->cores);
    only(begin(out, "vivd_load_cores", GAUGE, "Cores that live calls take."), reading->load);
    only(begin(out, "vivd_budget_cores", GAUGE, "Cores that live calls may take."),
         reading->budget);
    only(begin(out, "vivd_workers", GAUGE, "Threads in each lane."), daemon->worker_count);
    family = begin(out, "vivd_worker_cpu_seconds_total", COUNTER, "CPU time of a lane's threads.");
    for (int lane = 0; lane < LANE_COUNT; lane++)
        labelled(family, "lane", lane_names[lane],
                 (double)pool_cpu_ns(daemon->crew.pools[lane]) / 1e9);
    each(begin(out, "vivd_refusals_total", COUNTER, "Calls and tickets refused for want of room."),
         "cause", refusal_names, daemon->admission.refused, REFUSALS, 1);
}

static void write_calls(struct evbuffer *out, const struct tally *totals)
{
    each(begin(out, "vivd_calls_total", COUNTER, "Verifications and takes that had an outcome."),
         "transport", transport_names, totals->served, TRANSPORTS, 1);
    each(begin(out, "vivd_call_failures_total", COUNTER, "Admitted calls that had no outcome."),
         "cause", failure_names, totals->failures, FAILURES, 1);
    each(begin(out, "vivd_audio_seconds_total", COUNTER, "Audio of the calls that had an outcome."),
         "transport", transport_names, totals->audio_ms, TRANSPORTS, 1e-3);
    each(begin(out, "vivd_lost_audio_seconds_total", COUNTER, "The part of it in lost packets."),
         "transport", transport_names, totals->lost_ms, TRANSPORTS, 1e-3);

    struct family family = begin(out, "vivd_verdicts_total", COUNTER, "Verifications by verdict.");
    for (int verdict = 0; verdict < VERDICTS; verdict++)
        labelled(family, "verdict", verdict_name(verdict), (double)totals->verdicts[verdict]);
    family = begin(out, "vivd_reasons_total", COUNTER, "Verifications by reason.");
    for (int reason = 0; reason < tally_reasons(); reason++)
        labelled(family, "reason", reason_name(reason), (double)totals->reasons[reason]);

    histogram(begin(out, "vivd_queue_delay_seconds", "histogram",
                    "How long a probe waits for a loop and then for a worker."),
              &totals->queue_delay);
    histogram(begin(out, "vivd_verdict_latency_seconds", "histogram",
                    "From the last audio's leaving for a worker to the audited verdict."),
              &totals->verdict_latency);
}

void reading_write_metrics(struct evbuffer *out, const struct reading *reading,
                           const struct daemon *daemon)
{
    write_process(out, reading, daemon);
    write_capacity(out, reading, daemon);
    write_calls(out, &reading->totals);
    const struct rebuild_progress rebuild = rebuild_progress(daemon->rebuild);
    only(begin(out, "vivd_stale_voiceprints", GAUGE, "Voiceprints that other models made."),
         (double)rebuild.left);
    only(begin(out, "vivd_unbuildable_voiceprints", GAUGE, "Those of them that failed to rebuild."),
         (double)rebuild.failed);
}
