#include "daemon/rpc_values.h"

#include "call/enrolment.h"

#include <assert.h>

enum { MAX_PRONUNCIATIONS = 32 };

/* The contract's enums are ours after an "unspecified" zero. */
static_assert(VIV__V1__ENCODING__OPUS == ENCODING_OPUS + 1, "encodings match");
static_assert(VIV__V1__VERDICT__REJECT == VERDICT_REJECT + 1, "verdicts match");
static_assert(VIV__V1__VERDICT__ACCEPT == VERDICT_ACCEPT + 1, "verdicts match");
static_assert(VIV__V1__REASON__TAKE_COPY == REASON_TAKE_COPY + 1, "reasons match");

bool rpc_read_format(struct audio_format *out, const Viv__V1__AudioFormat *format,
                     struct error *err)
{
    if (!format || format->encoding < VIV__V1__ENCODING__ULAW ||
        format->encoding > VIV__V1__ENCODING__OPUS)
        return FAIL(err, ERROR_INVALID, "format.encoding is missing or unknown");
    *out = (struct audio_format){(enum encoding)(format->encoding - 1), format->sample_rate};
    return true;
}

bool rpc_read_claim(struct order *out, const struct rpc *rpc, const char *speaker, const char *rate,
                    struct error *err)
{
    return order_init(out, rpc->daemon, &mode_verify, &rpc->grant, speaker, err) &&
           order_set_rate(out, rate, err);
}

bool rpc_read_profile(struct order *out, const struct rpc *rpc, const Viv__V1__Profile *profile,
                      struct error *err)
{
    if (!profile)
        return FAIL(err, ERROR_INVALID, "the profile is missing");
    if (profile->n_pronunciations > MAX_PRONUNCIATIONS)
        return FAIL(err, ERROR_INVALID, "there are over %d pronunciations", MAX_PRONUNCIATIONS);
    if (!order_init(out, rpc->daemon, &mode_take, &rpc->grant, profile->speaker, err))
        return false;
    out->replace = profile->replace;
    struct pronunciation own[MAX_PRONUNCIATIONS];
    for (size_t i = 0; i < profile->n_pronunciations; i++)
        own[i] = (struct pronunciation){profile->pronunciations[i]->word,
                                        profile->pronunciations[i]->phones};
    return order_set_phrase(out, rpc->daemon, profile->text, own, profile->n_pronunciations, err);
}

void rpc_write_speaker(Viv__V1__Speaker *out, const struct store_speaker *speaker)
{
    viv__v1__speaker__init(out);
    out->id = (char *)speaker->name;
    out->text = (char *)speaker->text;
    out->takes = speaker->takes;
    out->enrolled_at = speaker->enrolled_ms / 1000;
    out->model_id = (char *)speaker->model_id;
    out->adapted = speaker->adapted;
    out->unfinished_takes = speaker->draft_takes;
}

static void write_outcome(Viv__V1__Outcome *out, const struct result *result, bool scratch)
{
    const struct outcome *outcome = &result->outcome;
    viv__v1__outcome__init(out);
    out->verdict = (Viv__V1__Verdict)(outcome->verdict + 1);
    out->reason = (Viv__V1__Reason)(outcome->reason + 1);
    out->scored = outcome->scored;
    out->score = outcome->score;
    out->early = outcome->early;
    out->speech_ms = outcome->speech_ms;
    out->audio_ms = outcome->audio_ms;
    out->adapted = result->adapted;
    out->take = outcome->take;
    out->other_take = outcome->other_take;
    if (scratch) {
        out->evidence = outcome->evidence;
        out->gaussians = outcome->gaussians;
    }
}

void rpc_write_result(struct rpc_result *out, const struct rpc *rpc, const struct result *result)
{
    write_outcome(&out->outcome, result, rpc->grant.scratch);
    viv__v1__event__init(&out->event);
    if (!result->enrolling) {
        out->event.event_case = VIV__V1__EVENT__EVENT_OUTCOME;
        out->event.outcome = &out->outcome;
        out->reply = &out->outcome.base;
        return;
    }
    Viv__V1__Enrolment *enrolment = &out->enrolment;
    viv__v1__enrolment__init(enrolment);
    enrolment->takes = result->takes;
    enrolment->outcome = &out->outcome;
    if (result->enrolled) {
        rpc_write_speaker(&out->speaker, &result->speaker);
        enrolment->speaker = &out->speaker;
    } else {
        enrolment->takes_allowed = ENROLMENT_MAX_TAKES - result->takes;
        enrolment->takes_needed = result_takes_needed(result);
    }
    out->event.event_case = VIV__V1__EVENT__EVENT_ENROLMENT;
    out->event.enrolment = enrolment;
    out->reply = &enrolment->base;
}
