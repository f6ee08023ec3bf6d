/* A corpus as a search of groups sees it: a sketch of each voiceprint and the voice of each call.
 * From those it tries groups of any size, each with and without the caller in it. */
#ifndef CLI_SURVEY_H
#define CLI_SURVEY_H

#include "call/ranking.h"
#include "cli/trials.h"

#include <stdatomic.h>

struct survey {
    struct trials trials;
    enum sketch_kind kind;
    double seconds; /* of each call that are heard, or 0 for all */
    struct sketch *sketches;
    atomic_bool *sketched;
    struct heard_voice {
        struct placed_embedding voice;
        bool heard;
    } * voices; /* at the first trial of each recording */
    bool *first;
};

/* Release `out` with survey_free(), also after a failure. It must not move. */
bool survey_run(struct survey *out, struct cli *cli, const struct trial_options *options,
                const char *folder, double seconds, struct error *err);
void survey_free(struct survey *survey);

/* Adds the evidence of the trials of one kind, for which `out` must have room. */
void survey_evidence(float *out, size_t *count, const struct survey *survey, enum kind kind);

/* Shares of calls. One that had too little speech counts as a miss. */
struct survey_rates {
    double rank_1;      /* a member's call puts them first; NAN if the corpus is too small */
    double hit;         /* and they match */
    double false_match; /* a stranger's call matches someone */
    bool projected;     /* the last two come from single voiceprints, at this size's threshold */
};

/* How many voiceprints of other people a call can be tried against, at most. */
size_t survey_strangers(const struct survey *survey);

bool survey_measure(struct survey_rates *out, const struct survey *survey,
                    const struct ranker *ranker, size_t size, double false_match_rate,
                    struct error *err);

#endif
