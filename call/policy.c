#include "call/policy.h"

#include "base/bytes.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define DEFAULT_LEVEL "medium"

/* Below the least, no site has the calls to check a rate. */
#define LEAST_RATE 1e-6
#define GREATEST_RATE 0.2

const struct policy_level policy_levels[] = {
    {"low", 0.02}, {"medium", 0.005}, {"high", 0.001}, {"highest", 0.0001}, {0},
};

static const char *const scorer_files[] = {[SCORER_BOTH] = "calibration-free",
                                           [SCORER_GMM] = "calibration-free-gmm",
                                           [SCORER_NETWORK] = "calibration-free-network"};

/* A set with no calibration for a mode can enrol for it, but not verify. */
static bool load_if_any(struct calibration *out, const struct models *models, const char *name,
                        struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", models_folder(models), name);
    return access(path, F_OK) || calibration_load(out, path, err);
}

bool policy_set_scorer(struct policy *policy, enum scorer scorer, const struct models *models,
                       struct error *err)
{
    policy->scorer = scorer;
    policy->free_calibration = (struct calibration){0};
    return load_if_any(&policy->free_calibration, models, scorer_files[scorer], err);
}

bool policy_default(struct policy *out, const struct models *models, struct error *err)
{
    *out = (struct policy){
        .search = SEARCH_SEQUENTIAL,
        .early_verdicts = true,
        .adapt = true,
        .no_input_ms = 5000,
        .end_silence_ms = 1500,
        .max_call_ms = 15000,
        .talk_silence_ms = 60000,
    };
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/calibration", models_folder(models));
    return policy_parse_rate(&out->false_accept_rate, DEFAULT_LEVEL, err) &&
           calibration_load(&out->calibration, path, err) &&
           load_if_any(&out->digit_calibration, models, "calibration-digits", err) &&
           load_if_any(&out->turn_calibration, models, scorer_files[SCORER_NETWORK], err) &&
           policy_set_scorer(out, SCORER_BOTH, models, err);
}

bool policy_suits(const struct policy *policy, const struct models *models, struct error *err)
{
    const struct {
        const char *options;
        const struct calibration *calibration;
    } all[] = {
        {"phrase", &policy->calibration},
        {"digits", &policy->digit_calibration},
        {"free", &policy->free_calibration},
        {"free --scorer network", &policy->turn_calibration},
        {"phrase --embedding-model", &policy->appeals.phrase},
        {"digits --embedding-model", &policy->appeals.digits},
        {"free --embedding-model", &policy->appeals.free},
    };
    for (size_t i = 0; i < COUNT(all); i++)
        if (!calibration_suits(all[i].calibration, models_network(models), err))
            return FAIL_WITHIN(err, "make a new calibration with viv calibrate --mode %s",
                               all[i].options);
    return true;
}

static bool check_rate(double rate, struct error *err)
{
    if (rate >= LEAST_RATE * (1 - 1e-6) && rate <= GREATEST_RATE)
        return true;
    return FAIL(err, ERROR_INVALID, "a false-accept rate lies between %g%% and %g%%, not at %g%%",
                100 * LEAST_RATE, 100 * GREATEST_RATE, 100 * rate);
}

bool policy_parse_rate(double *rate, const char *text, struct error *err)
{
    char copy[48];
    const bool fits = snprintf(copy, sizeof copy, "%s", text) < (int)sizeof copy;
    char *word = text_trim(copy);
    for (const struct policy_level *level = policy_levels; fits && level->name; level++) {
        if (!strcasecmp(word, level->name)) {
            *rate = level->false_accept_rate;
            return true;
        }
    }
    char *sign = strchr(word, '%');
    const bool percent = sign && !sign[1];
    if (percent)
        *sign = '\0';
    double value = 0;
    if (!fits || !text_number(&value, text_trim(word), err))
        return FAIL(err, ERROR_INVALID,
                    "\"%.40s\" is not a false-accept rate: give low, medium, high, highest, "
                    "a share such as 0.002, or 0.2%%",
                    text);
    value /= percent ? 100 : 1;
    if (!check_rate(value, err))
        return false;
    *rate = value;
    return true;
}

bool policy_tighten(struct policy *policy, double rate, struct error *err)
{
    if (!check_rate(rate, err))
        return false;
    /* The slack lets a client repeat the operator's own rate in single precision. */
    if (rate > policy->false_accept_rate * (1 + 1e-6))
        return FAIL(err, ERROR_INVALID,
                    "a request may only be stricter than the operator's false-accept rate of "
                    "%g%%, and %g%% is not",
                    100 * policy->false_accept_rate, 100 * rate);
    if (rate < policy->false_accept_rate)
        policy->false_accept_rate = rate;
    return true;
}
