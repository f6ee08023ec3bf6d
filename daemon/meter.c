#include "daemon/meter.h"

#include "base/clock.h"

#include <string.h>

enum { TIMED_ONE_IN = 16 };

bool meter_open(struct meter *meter, struct daemon *daemon, const struct loop *loop,
                const struct mode *mode, const char *transport, struct error *err)
{
    struct admission *admission = &daemon->admission;
    *meter = (struct meter){.daemon = daemon,
                            .tally = daemon->tallies,
                            .costs = admission_costs(admission, mode),
                            .codec = CODEC_PENDING};
    for (unsigned i = 0; daemon->loops[i] != loop; i++)
        meter->tally++;
    for (unsigned i = 0; i < TRANSPORTS; i++)
        if (!strcmp(transport, transport_names[i]))
            meter->transport = i;
    meter->cost = admission_estimate(admission, &meter->costs[CODEC_PENDING]);
    if (!admission_enter(admission, daemon->config->max_channels, meter->cost, err))
        return false;
    counter_add(&meter->tally->channels[meter->transport][CODEC_PENDING], 1);
    return true;
}

void meter_set_codec(struct meter *meter, enum encoding encoding)
{
    static _Thread_local unsigned turn;
    struct admission *admission = &meter->daemon->admission;
    counter *channels = meter->tally->channels[meter->transport];
    counter_add(&channels[meter->codec], -1);
    counter_add(&channels[encoding], 1);
    const unsigned cost = admission_estimate(admission, &meter->costs[encoding]);
    admission->demand += (long long)cost - meter->cost;
    meter->codec = encoding;
    meter->cost = cost;
    meter->timed = ++turn % TIMED_ONE_IN == 0 || admission_is_unsure(&meter->costs[encoding]);
}

void meter_start_work(struct meter *meter)
{
    if (meter->timed)
        meter->cpu_ns -= clock_thread_cpu_ns();
}

void meter_stop_work(struct meter *meter)
{
    if (meter->timed)
        meter->cpu_ns += clock_thread_cpu_ns();
}

static void count_result(const struct meter *meter, const struct result *result, int64_t latency_ns)
{
    struct tally *tally = meter->tally;
    const struct outcome *outcome = &result->outcome;
    const int64_t lost_ms = (int64_t)meter->lost / SAMPLES_PER_MS;
    counter_add(&tally->served[meter->transport], 1);
    counter_add(&tally->audio_ms[meter->transport], outcome->audio_ms);
    counter_add(&tally->lost_ms[meter->transport],
                lost_ms < outcome->audio_ms ? lost_ms : outcome->audio_ms);
    if (meter->timed)
        admission_learn(&meter->daemon->admission, &meter->costs[meter->codec], meter->cpu_ns,
                        outcome->audio_ms);
    if (result->enrolling && !result->automatic)
        return;
    counter_add(&tally->verdicts[outcome->verdict], 1);
    counter_add(&tally->reasons[outcome->reason], 1);
    histogram_add(&tally->verdict_latency, latency_ns);
}

static unsigned failure_of(enum error_code code)
{
    if (code == ERROR_INTERNAL || code == ERROR_CORRUPT || code == ERROR_UNAVAILABLE)
        return FAILED_FAULT;
    return code == ERROR_CANCELLED ? FAILED_ABANDONED : FAILED_REQUEST;
}

void meter_close(struct meter *meter, const char *call_id, const struct order *order,
                 const struct result *result, const struct error *err)
{
    const int64_t latency_ns = result ? clock_monotonic_ns() - meter->sent_ns : 0;
    const struct outcome outcome = result ? result->outcome : (struct outcome){0};
    counter_add(&meter->tally->channels[meter->transport][meter->codec], -1);
    if (result)
        count_result(meter, result, latency_ns);
    else
        counter_add(&meter->tally->failures[failure_of(err->code)], 1);
    admission_leave(&meter->daemon->admission, meter->cost);

    const struct log_field fields[] = {
        {"call_id", .text = call_id},
        {"tenant", .text = order->grant.tenant},
        {"action", .text = order->mode->action},
        {"transport", .text = transport_names[meter->transport]},
        {"codec", .text = codec_names[meter->codec]},
        {"verdict", .text = result ? verdict_name(outcome.verdict) : "error"},
        {"reason",
         .text = result ? reason_name(outcome.reason) : failure_names[failure_of(err->code)]},
        {"audio_ms", .number = outcome.audio_ms},
        {"latency_us", .number = latency_ns / 1000},
        {0}};
    log_event(meter->daemon->config->log_calls ? LEVEL_INFO : LEVEL_DEBUG, "call ended", fields);
}
