/* What an operator decides about calls. A plain value, copied into each call. */
#ifndef CALL_POLICY_H
#define CALL_POLICY_H

#include "call/calibration.h"
#include "engine/models.h"
#include "engine/scorer.h"
#include "engine/search.h"

/* Which calls reach the pretrained network, and how each mode weighs it: see call/cascade.h. */
struct appeals {
    enum {
        APPEALS_NONE,
        APPEALS_OF_DOUBT,
        APPEALS_ALONE, /* all, to measure it: the score is its likeness, the evidence the first
                          score */
    } heard;
    struct calibration phrase, digits, free; /* a mode without one has no appeal */
};

struct policy {
    enum search search;
    struct calibration calibration, digit_calibration, free_calibration;
    struct appeals appeals;
    double false_accept_rate;
    bool early_verdicts; /* reject a hopeless call before the utterance ends */
    bool adapt;          /* offer an adaptation after a confident accept */
    /* The timers count audio, so that a verdict doesn't depend on how fast it arrived. */
    unsigned no_input_ms, end_silence_ms, max_call_ms;
    /* For free speech. */
    enum scorer scorer;
    struct calibration turn_calibration; /* of the network alone, which finds changes of speaker */
    unsigned talk_silence_ms;            /* so long without speech ends a verification or a take */
    bool follow;                         /* after an accept, listen on for a change of speaker */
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

/* Refuses any of its calibrations that was fitted with another voice network. */
bool policy_suits(const struct policy *policy, const struct models *models, struct error *err);

/* A followed call has none, since its accept must come while it can still be followed. */
static inline bool policy_has_appeals(const struct policy *policy)
{
    return policy->appeals.heard != APPEALS_NONE && !policy->follow;
}

/* An appeal is a second chance of a false accept, so then each tier has half of the rate. */
static inline double policy_tier_rate(const struct policy *policy)
{
    return policy->false_accept_rate / (policy_has_appeals(policy) ? 2 : 1);
}

/* Reads a named level ("low", "medium", "high", "highest"), a share ("0.002") or "0.2%". */
bool policy_parse_rate(double *rate, const char *text, struct error *err);

/* Applies a request's own rate, which may only be stricter than the operator's. */
bool policy_tighten(struct policy *policy, double rate, struct error *err);

#endif
