/* What an operator decides about calls. A plain value, copied into each call. */
#ifndef CALL_POLICY_H
#define CALL_POLICY_H

#include "call/calibration.h"
#include "engine/models.h"
#include "engine/scorer.h"
#include "engine/search.h"

struct policy {
    enum search search;
    struct calibration calibration, digit_calibration, free_calibration;
    double false_accept_rate;
    bool early_verdicts; /* reject a hopeless call before the utterance ends */
    bool adapt;          /* offer an adaptation after a confident accept */
    /* The timers count audio, so that a verdict doesn't depend on how fast it arrived. */
    unsigned no_input_ms, end_silence_ms, max_call_ms;
    /* For free speech. */
    enum scorer scorer;
    unsigned talk_silence_ms; /* so long without speech ends a verification or a take */
    bool follow;              /* after an accept, listen on for a change of speaker */
    bool keeps_speech;        /* for call_recording() */
};

/* The named false-accept rates, from the laxest. The list ends with a NULL name. */
extern const struct policy_level {
    const char *name;
    double false_accept_rate;
} policy_levels[];

/* The shipped defaults, with the model set's own calibration. */
bool policy_default(struct policy *out, const struct models *models, struct error *err);

/* Has one scorer judge free speech alone, with the set's calibration for it. If there is none, one
 * must be loaded. */
bool policy_set_scorer(struct policy *policy, enum scorer scorer, const struct models *models,
                       struct error *err);

/* Reads a named level ("low", "medium", "high", "highest"), a share ("0.002") or "0.2%". */
bool policy_parse_rate(double *rate, const char *text, struct error *err);

/* Applies a request's own rate, which may only be stricter than the operator's. */
bool policy_tighten(struct policy *policy, double rate, struct error *err);

#endif
