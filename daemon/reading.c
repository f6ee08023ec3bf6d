/* A reading as figures, for `viv status`, `viv top` and the status page. */
#include "daemon/monitor.h"
#include "daemon/rebuild.h"

#include <math.h>

const char *reading_state(const struct reading *reading)
{
    return reading->draining    ? "draining"
           : !reading->alive    ? "stuck"
           : reading->cut_off   ? "no_database"
           : !reading->headroom ? "full"
                                : "ready";
}

json_t *reading_number(double value)
{
    if (!isfinite(value))
        return json_null();
    value = round(value * 1000) / 1000;
    return value == floor(value) ? json_integer((json_int_t)value) : json_real(value);
}

static void put(json_t *object, const char *name, double value)
{
    json_object_set_new(object, name, reading_number(value));
}

static json_t *counts_by_name(const counter *counts, const char *const *names, size_t size)
{
    json_t *object = json_object();
    for (size_t i = 0; i < size; i++)
        put(object, names[i], (double)counts[i]);
    return object;
}

static void put_channels(json_t *figures, const struct reading *reading)
{
    counter by_transport[TRANSPORTS] = {0}, by_codec[CODECS] = {0};
    for (size_t transport = 0; transport < TRANSPORTS; transport++) {
        for (size_t codec = 0; codec < CODECS; codec++) {
            by_transport[transport] += reading->totals.channels[transport][codec];
            by_codec[codec] += reading->totals.channels[transport][codec];
        }
    }
    put(figures, "capacity", reading->capacity);
    put(figures, "headroom", reading->headroom);
    json_object_set_new(figures, "by_transport",
                        counts_by_name(by_transport, transport_names, TRANSPORTS));
    json_object_set_new(figures, "by_codec", counts_by_name(by_codec, codec_names, CODECS));
}

static void put_recent(json_t *figures, const struct reading *reading)
{
    const struct tally *recent = &reading->recent;
    put(figures, "queue_p50_ms", histogram_quantile(&recent->queue_delay, 0.5));
    put(figures, "queue_p99_ms", histogram_quantile(&recent->queue_delay, 0.99));
    put(figures, "verdict_p50_ms", histogram_quantile(&recent->verdict_latency, 0.5));
    put(figures, "verdict_p99_ms", histogram_quantile(&recent->verdict_latency, 0.99));
    put(figures, "calls_per_second",
        (double)counter_sum(recent->served, TRANSPORTS) / reading->recent_seconds);
    put(figures, "refused_per_second", (double)reading->recent_refusals / reading->recent_seconds);
    put(figures, "rtp_loss_percent",
        100 * (double)recent->lost_ms[TRANSPORT_RTP] / (double)recent->audio_ms[TRANSPORT_RTP]);
}

static void put_outcomes(json_t *figures, const struct tally *totals, const struct daemon *daemon)
{
    json_t *verdicts = json_object(), *reasons = json_object();
    for (enum verdict verdict = 0; (int)verdict < VERDICTS; verdict++)
        put(verdicts, verdict_name(verdict), (double)totals->verdicts[verdict]);
    for (int reason = 0; reason < tally_reasons(); reason++)
        put(reasons, reason_name(reason), (double)totals->reasons[reason]);
    json_object_set_new(figures, "verdicts", verdicts);
    json_object_set_new(figures, "reasons", reasons);
    json_object_set_new(figures, "failures",
                        counts_by_name(totals->failures, failure_names, FAILURES));
    json_object_set_new(figures, "refusals",
                        counts_by_name(daemon->admission.refused, refusal_names, REFUSALS));
}

json_t *reading_figures(const struct reading *reading, const struct daemon *daemon)
{
    json_t *figures = json_object();
    put_channels(figures, reading);
    put(figures, "cores", daemon->cores);
    put(figures, "load_cores", reading->load);
    put(figures, "budget_cores", reading->budget);
    put(figures, "worker_percent", 100 * reading->worker_load);
    put_recent(figures, reading);
    put_outcomes(figures, &reading->totals, daemon);
    const struct rebuild_progress rebuild = rebuild_progress(daemon->rebuild);
    put(figures, "rebuild_left", (double)rebuild.left);
    put(figures, "rebuild_failed", (double)rebuild.failed);
    return figures;
}
