/* The load generator: callers who speak a corpus's genuine trials to a daemon in real time, each
 * calling again as its call ends. It may share cores with the daemon, so all audio is encoded and
 * framed beforehand. Main thread only. */
#ifndef CLI_GENERATOR_H
#define CLI_GENERATOR_H

#include "cli/trials.h"

#include <jansson.h>

/* As typed, with NULL or zero for the default. */
struct generator_options {
    const char *via;
    unsigned packet_ms;
    struct trial_options trials;
};

/* Writes the options as flags, and then the flag that ends a list. */
enum { GENERATOR_FLAG_COUNT = 6 + 1 };
void generator_flags(struct flag flags[GENERATOR_FLAG_COUNT], struct generator_options *options);

struct generator;

/* Enrols the corpus in a load tenant, and has `use` run whatever loads it likes. */
typedef bool generator_user(struct generator *generator, void *context, struct error *err);
bool generator_with(struct cli *cli, const struct generator_options *options, const char *corpus,
                    generator_user *use, void *context, struct error *err);

enum { GENERATOR_MAX_CALLS = 1000000 };

struct load_figures {
    unsigned calls;
    size_t verifications, accepted, refused, errors;
    struct error first_error;
    double seconds, audio_seconds; /* the latter is what the verdicts needed, not what was sent */
    double p50_ms, p99_ms, max_ms; /* from the last packet that a verdict needed; NAN with none */
    double daemon_cpu_seconds, daemon_bytes; /* its resident memory, while all were speaking */
    double cpu_seconds, late_percent;        /* the generator's own, and its late packets */
    bool behind;
};

/* Calls start over the first few seconds. After `seconds`, those in progress are heard out. */
bool generator_run(struct load_figures *out, struct generator *generator, unsigned calls,
                   double seconds, struct error *err);

json_t *load_figures_json(const struct load_figures *figures);

/* Says on standard error what went wrong in a run, if anything did. */
void load_figures_warn(const struct load_figures *figures);

#endif
