/* A corpus's target and impostor trials as pairs of scores, the voice's and the words': what
 * `viv fuse` and `viv compare` work on. Main thread only. */
#ifndef CLI_PAIRS_H
#define CLI_PAIRS_H

#include "cli/metrics.h"
#include "cli/trials.h"
#include "engine/fusion_training.h"
#include "engine/idiolect.h"

struct pair {
    size_t row;
    /* Voiceprints. The caller is the one whose target the recording is, or SIZE_MAX. */
    size_t claimed, caller;
    struct idiolect_score words;
};

struct pairs {
    struct trials trials;
    /* These four run side by side. A trial whose voice has no score is left out, and counted. */
    struct pair *items;
    struct trial *labels;
    struct fusion_example *examples;
    float *scores; /* of the system being measured */
    size_t count, unscored;
};

/* The option that names `results`. */
struct flag pairs_voice_flag(const char **results);

/* Finds the voice's scores, in `results` unless that is NULL, and else by hearing every call to its
 * end. Release `out` with pairs_free(), also after a failure. */
bool pairs_hear(struct pairs *out, struct cli *cli, struct trial_options *options,
                const char *results, struct error *err);
void pairs_free(struct pairs *pairs);

/* Scores the words against the first `share` of each enrolled text. With `strangers`, an impostor's
 * own enrolment is kept out of the background, as a real one's would be. */
bool pairs_read_words(struct pairs *pairs, double share, bool strangers, struct error *err);

/* Trains on the trials in which a speaker is neither claimed nor calling. */
bool pairs_train_without(struct fusion *out, const struct pairs *pairs, struct fusion_kernel kernel,
                         size_t speaker, struct error *err);

/* Sets each score to equation 6's, from a machine trained without the claimed speaker. */
bool pairs_leave_one_out(struct pairs *pairs, struct fusion_kernel kernel, struct error *err);

/* Measures `scores`. Release `out` with metrics_free(), also after a failure. */
bool pairs_measure(struct metrics *out, const struct pairs *pairs, struct error *err);

/* The percentage of targets missed where at most 1% of impostors are accepted. */
double pairs_misses(const struct metrics *metrics);

#endif
