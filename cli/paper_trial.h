/* What the experiments of Li's paper measure on one trial. Any thread may call. */
#ifndef CLI_PAPER_TRIAL_H
#define CLI_PAPER_TRIAL_H

#include "engine/phrase.h"

enum { SEARCHES = SEARCH_BEAM + 1 };

/* Where the decoder under test runs. In the paper, Viterbi keeps segmentation and background. */
enum scope { SCOPE_TARGET, SCOPE_EVERYWHERE, SCOPES };

enum subject { SUBJECT_TARGET, SUBJECT_WITH_SILENCE, SUBJECT_BACKGROUND, SUBJECTS };

struct paper_trial {
    bool scored, costed;
    struct likelihoods {
        float target, ratio; /* LL and LLR, per frame */
    } scores[SCOPES][SEARCHES];
    uint16_t first_end[SEARCHES]; /* of the target's first state */
    struct search_cost {
        double states, frames;
        double points[SEARCHES], cpu_ns[SEARCHES];
    } costs[SUBJECTS];
};

/* `blank` has its first four members set. Audio with too little speech is left unscored. */
bool paper_trial_run(struct paper_trial *out, const struct phrase *blank, struct samples audio,
                     bool with_costs, struct error *err);

#endif
