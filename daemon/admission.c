#include "daemon/admission.h"

#include "base/clock.h"

enum {
    FIRST_COST = 150, /* until one call has been timed */
    ENOUGH_CALLS = 8,
    REMEMBERED_CALLS = 32,
    LEAST_AUDIO_MS = 500, /* a shorter call is nearly all setting up */
    RETRY_MS = 500,       /* to twice this, by when about a quarter of the calls have ended */
};

const char *const refusal_names[REFUSALS] = {"channels", "cpu"};

struct cost *admission_costs(struct admission *admission, const struct mode *mode)
{
    size_t i = 0;
    for (; i < ADMISSION_MODES - 1; i++) {
        const struct mode *there = admission->modes[i];
        if ((!there && atomic_compare_exchange_strong(&admission->modes[i], &there, mode)) ||
            there == mode)
            break;
    }
    return admission->costs[i];
}

unsigned admission_estimate(const struct admission *admission, const struct cost *cost)
{
    if (!cost->calls)
        cost = &admission->mean;
    return cost->calls ? 1 + (unsigned)(cost->cpu_us / cost->audio_s) : FIRST_COST;
}

bool admission_is_unsure(const struct cost *cost)
{
    return cost->calls < ENOUGH_CALLS;
}

/* Two loops may overwrite each other's step, which loses one call from a mean. */
static void add_call(struct cost *cost, float cpu_us, float audio_s)
{
    const unsigned calls = cost->calls < REMEMBERED_CALLS ? cost->calls + 1 : REMEMBERED_CALLS;
    const float mean_us = cost->cpu_us, mean_s = cost->audio_s;
    cost->cpu_us = mean_us + (cpu_us - mean_us) / (float)calls;
    cost->audio_s = mean_s + (audio_s - mean_s) / (float)calls;
    cost->calls = calls;
}

void admission_learn(struct admission *admission, struct cost *cost, int64_t cpu_ns,
                     unsigned audio_ms)
{
    if (audio_ms < LEAST_AUDIO_MS)
        return;
    add_call(cost, (float)cpu_ns / 1000, (float)audio_ms / 1000);
    add_call(&admission->mean, (float)cpu_ns / 1000, (float)audio_ms / 1000);
}

static bool has_room(struct admission *admission, unsigned channels, unsigned max_channels,
                     struct error *err)
{
    const long long limit = admission->limit;
    if (channels < max_channels && (!limit || admission->demand < limit))
        return true;
    if (channels >= max_channels)
        error_set(err, ERROR_EXHAUSTED, "all %u channels are in use", max_channels);
    else
        error_set(err, ERROR_EXHAUSTED, "the %u calls in progress need all the CPU", channels);
    admission->refused[channels >= max_channels ? REFUSED_CHANNELS : REFUSED_CPU]++;
    /* Spread out, so that those who were refused together don't come back together. */
    error_add_retry(err, RETRY_MS + (unsigned)(clock_monotonic_ns() / 1000 % RETRY_MS));
    return false;
}

bool admission_check(struct admission *admission, unsigned max_channels, struct error *err)
{
    return has_room(admission, admission->channels, max_channels, err);
}

bool admission_enter(struct admission *admission, unsigned max_channels, unsigned cost,
                     struct error *err)
{
    for (unsigned used = admission->channels; has_room(admission, used, max_channels, err);) {
        if (atomic_compare_exchange_weak(&admission->channels, &used, used + 1)) {
            admission->demand += cost;
            return true;
        }
    }
    return false;
}

void admission_leave(struct admission *admission, unsigned cost)
{
    admission->demand -= cost;
    admission->channels--;
}

uint64_t admission_refusals(const struct admission *admission)
{
    return counter_sum(admission->refused, REFUSALS);
}
