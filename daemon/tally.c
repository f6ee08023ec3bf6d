#include "daemon/tally.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

const char *const transport_names[TRANSPORTS] = {"grpc", "rtp", "audiosocket", "websocket"};
const char *const codec_names[CODECS] = {
    [ENCODING_ULAW] = "ulaw",   [ENCODING_ALAW] = "alaw", [ENCODING_PCM16] = "pcm16",
    [ENCODING_L16] = "l16",     [ENCODING_G722] = "g722", [ENCODING_OPUS] = "opus",
    [CODEC_PENDING] = "pending"};
const char *const failure_names[FAILURES] = {"abandoned", "request", "fault"};

const unsigned bucket_bounds_us[HISTOGRAM_BUCKETS - 1] = {
    100,   250,   500,   1000,  2000,   3000,   5000,   7500,    10000,   15000,
    20000, 30000, 50000, 75000, 100000, 250000, 500000, 1000000, 2500000, 10000000};

int tally_reasons(void)
{
    int count = 0;
    while (count < REASONS && strcmp(reason_name(count), "unknown") != 0)
        count++;
    return count;
}

/* With one writer there is no need for a locked instruction. */
void counter_add(counter *count, int64_t amount)
{
    const uint64_t sum = atomic_load_explicit(count, memory_order_relaxed) + (uint64_t)amount;
    atomic_store_explicit(count, sum, memory_order_relaxed);
}

void histogram_add(struct histogram *histogram, int64_t ns)
{
    const int64_t us = ns / 1000;
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BUCKETS - 1 && us > bucket_bounds_us[bucket])
        bucket++;
    counter_add(&histogram->buckets[bucket], 1);
    counter_add(&histogram->sum_us, us);
}

void tally_add(struct tally *tally, const struct tally *other, int times)
{

    for (size_t i = 0; i < sizeof *tally / sizeof(counter); i++)
        counter_add((counter *)tally + i, times * (int64_t)((const counter *)other)[i]);
}

uint64_t counter_sum(const counter *counts, size_t size)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += counts[i];
    return sum;
}

double histogram_quantile(const struct histogram *histogram, double quantile)
{
    double rank = quantile * (double)counter_sum(histogram->buckets, HISTOGRAM_BUCKETS),
           floor_us = 0;
    if (rank <= 0)
        return NAN;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS - 1; i++) {
        const double count = (double)histogram->buckets[i];
        if (rank <= count)
            return (floor_us + (bucket_bounds_us[i] - floor_us) * rank / count) / 1000;
        rank -= count;
        floor_us = bucket_bounds_us[i];
    }
    return floor_us / 1000;
}
