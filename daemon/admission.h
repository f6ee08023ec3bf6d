/* Who gets a channel. Each open call counts for what calls of its mode and codec have lately cost,
 * and new ones are refused once the sum reaches the governor's limit. Any thread may call.
 *
 * Costs and demand are in microseconds of a worker per second of audio: millionths of a core. */
#ifndef DAEMON_ADMISSION_H
#define DAEMON_ADMISSION_H

#include "daemon/tally.h"

#include <stdatomic.h>

enum { ADMISSION_MODES = 16, COSTS_PER_CORE = 1000000 };

enum refusal { REFUSED_CHANNELS, REFUSED_CPU, REFUSALS };
extern const char *const refusal_names[REFUSALS];

struct mode;

/* A running mean over the calls that were timed. */
struct cost {
    atomic_uint calls;
    _Atomic float cpu_us, audio_s;
};

/* All zeros admits up to `max_channels`. */
struct admission {
    atomic_uint channels;
    atomic_llong demand;
    atomic_llong limit; /* on demand, or zero for none; the monitor sets it */
    counter refused[REFUSALS];
    const struct mode *_Atomic modes[ADMISSION_MODES]; /* in the order of their first calls */
    struct cost costs[ADMISSION_MODES][CODECS];
    struct cost mean; /* of all calls, which stands in for a kind not yet timed */
};

/* The costs of a mode's calls, by codec. */
struct cost *admission_costs(struct admission *admission, const struct mode *mode);

unsigned admission_estimate(const struct admission *admission, const struct cost *cost);

/* Whether so few calls of a kind have been timed that the next one should be. */
bool admission_is_unsure(const struct cost *cost);

void admission_learn(struct admission *admission, struct cost *cost, int64_t cpu_ns,
                     unsigned audio_ms);

/* Whether a call would get a channel now. A refusal is counted, and says when to retry. */
bool admission_check(struct admission *admission, unsigned max_channels, struct error *err);

/* The same, and takes the channel. */
bool admission_enter(struct admission *admission, unsigned max_channels, unsigned cost,
                     struct error *err);
void admission_leave(struct admission *admission, unsigned cost);

uint64_t admission_refusals(const struct admission *admission);

#endif
