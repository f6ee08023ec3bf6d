/* Counts of what the daemon has done, over all tenants. Each loop has a tally on cache lines of its
 * own, and alone writes it, a few times a call and never for a packet. Any thread may read. */
#ifndef DAEMON_TALLY_H
#define DAEMON_TALLY_H

#include "call/outcome.h"
#include "codecs/decoder.h"

#include <stdalign.h>

enum { TRANSPORT_GRPC, TRANSPORT_RTP, TRANSPORT_AUDIOSOCKET, TRANSPORT_WEBSOCKET, TRANSPORTS };
enum { CODEC_PENDING = ENCODING_OPUS + 1, CODECS }; /* a call's codec, until its audio comes */
enum { FAILED_ABANDONED, FAILED_REQUEST, FAILED_FAULT, FAILURES };
enum { VERDICTS = VERDICT_REJECT + 1, REASONS = 64, HISTOGRAM_BUCKETS = 21, CACHE_LINE = 64 };

extern const char *const transport_names[TRANSPORTS];
extern const char *const codec_names[CODECS];
extern const char *const failure_names[FAILURES];

/* The upper bound of each bucket but the last, which has none. */
extern const unsigned bucket_bounds_us[HISTOGRAM_BUCKETS - 1];

typedef _Atomic uint64_t counter;

struct histogram {
    counter buckets[HISTOGRAM_BUCKETS], sum_us;
};

/* Nothing but counters, and padding that stays zero. */
struct tally {
    alignas(CACHE_LINE) counter channels[TRANSPORTS][CODECS]; /* open now */
    counter served[TRANSPORTS], audio_ms[TRANSPORTS], lost_ms[TRANSPORTS];
    counter verdicts[VERDICTS], reasons[REASONS]; /* of verifications, not of takes */
    counter failures[FAILURES];
    struct histogram queue_delay, verdict_latency;
};

/* How many of the REASONS there are. */
int tally_reasons(void);

/* For the one thread that writes it. */
void counter_add(counter *count, int64_t amount);
void histogram_add(struct histogram *histogram, int64_t ns);

/* Adds `times` each of `other`'s counts. */
void tally_add(struct tally *tally, const struct tally *other, int times);

uint64_t counter_sum(const counter *counts, size_t size);

/* In milliseconds, interpolated within its bucket. NaN if the histogram is empty. */
double histogram_quantile(const struct histogram *histogram, double quantile);

#endif
