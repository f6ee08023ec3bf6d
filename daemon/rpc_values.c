#include "daemon/rpc_values.h"

#include "call/enrolment.h"
#include "daemon/chain.h"
#include "daemon/consent.h"
#include "daemon/lockout.h"
#include "store/idiolects.h"
#include "store/privacy.h"

#include <assert.h>
#include <stdio.h>

enum { MAX_PRONUNCIATIONS = 32 };

/* The contract's enums are ours after an "unspecified" zero. */
static_assert(VIV__V1__ENCODING__OPUS == ENCODING_OPUS + 1, "encodings match");
static_assert(VIV__V1__VERDICT__REJECT == VERDICT_REJECT + 1, "verdicts match");
static_assert(VIV__V1__VERDICT__ACCEPT == VERDICT_ACCEPT + 1, "verdicts match");
static_assert(VIV__V1__REASON__BUSY == REASON_BUSY + 1, "reasons match");
static_assert((int)VIV__V1__MODE__FREE == ASK_FREE, "modes match, with nothing as the zero");

bool rpc_read_format(struct audio_format *out, const Viv__V1__AudioFormat *format,
                     struct error *err)
{
    if (!format || format->encoding < VIV__V1__ENCODING__ULAW ||
        format->encoding > VIV__V1__ENCODING__OPUS)
        return FAIL(err, ERROR_INVALID, "format.encoding is missing or unknown");
    *out = (struct audio_format){(enum encoding)(format->encoding - 1), format->sample_rate};
    return true;
}

bool rpc_read_ask(enum ask *out, Viv__V1__Mode mode, struct error *err)
{
    *out = (enum ask)mode;
    return (unsigned)mode <= ASK_FREE || FAIL(err, ERROR_INVALID, "the mode is unknown");
}

bool rpc_read_print(enum store_print *out, Viv__V1__Mode mode, struct error *err)
{
    *out = mode == VIV__V1__MODE__DIGITS ? PRINT_DIGITS
           : mode == VIV__V1__MODE__FREE ? PRINT_FREE
                                         : PRINT_PHRASE;
    return (unsigned)mode <= VIV__V1__MODE__PHRASE || *out != PRINT_PHRASE ||
           FAIL(err, ERROR_INVALID, "a voiceprint's mode is PHRASE, DIGITS or FREE");
}

static bool read_trial(struct order *out, const struct rpc *rpc,
                       const Viv__V1__VerifyRequest *request, struct error *err)
{
    const Viv__V1__Trial *trial = request->trial;
    enum ask ask;
    if (!rpc->grant.scratch)
        return FAIL(err, ERROR_DENIED, "only a scratch tenant may send a trial: use Begin");
    if (*request->step)
        return FAIL(err, ERROR_INVALID, "a request has a step or a trial, not both");
    if (!rpc_read_ask(&ask, trial->mode, err))
        return false;
    const char *speaker = ask == ASK_ANSWER && !*request->speaker ? "anyone" : request->speaker;
    if (!order_init(out, rpc->daemon, mode_of_ask(ask), &rpc->grant, speaker, err))
        return false;
    out->trial = true;
    if (ask == ASK_DIGITS)
        return digits_parse(out->text, trial->text, err);
    return snprintf(out->text, sizeof out->text, "%s", trial->text) < STORE_TEXT_SIZE ||
           FAIL(err, ERROR_INVALID, "the text is over %d bytes", STORE_TEXT_SIZE - 1);
}

static bool read_unprompted(struct order *out, const struct rpc *rpc,
                            const Viv__V1__VerifyRequest *request, struct error *err)
{
    enum ask ask;
    if (!rpc_read_ask(&ask, request->mode, err))
        return false;
    if (ask == ASK_DIGITS || ask == ASK_ANSWER)
        return FAIL(err, ERROR_INVALID, "digits and answers reply to a step: use Begin");
    return order_init(out, rpc->daemon, mode_of_ask(ask), &rpc->grant, request->speaker, err);
}

bool rpc_read_claim(struct order *out, const struct rpc *rpc, const Viv__V1__VerifyRequest *request,
                    struct error *err)
{
    if (!(request->trial ? read_trial(out, rpc, request, err)
          : *request->step
              ? chain_resume(out, rpc->daemon, &rpc->grant, rpc->pending, request->speaker, err)
              : read_unprompted(out, rpc, request, err)))
        return false;
    out->policy.follow = request->follow;
    return (!request->follow || out->mode->sequel ||
            FAIL(err, ERROR_INVALID, "only free speech can be followed")) &&
           order_set_rate(out, request->false_accept_rate, err);
}

bool rpc_read_profile(struct order *out, const struct rpc *rpc, const Viv__V1__Profile *profile,
                      struct error *err)
{
    if (!profile)
        return FAIL(err, ERROR_INVALID, "the profile is missing");
    if (profile->n_pronunciations > MAX_PRONUNCIATIONS)
        return FAIL(err, ERROR_INVALID, "there are over %d pronunciations", MAX_PRONUNCIATIONS);
    if (!order_init(out, rpc->daemon, &mode_take, &rpc->grant, profile->speaker, err) ||
        !rpc_read_print(&out->print, profile->mode, err) ||
        !order_set_language(out, profile->language, err) ||
        !consent_set(out, profile->consent, err))
        return false;
    out->replace = profile->replace;
    if (out->print == PRINT_FREE) {
        order_set_free(out);
        return !*profile->text ||
               FAIL(err, ERROR_INVALID, "free speech has no pass-phrase: leave the text empty");
    }
    if (out->print == PRINT_DIGITS)
        return order_set_digits(out, profile->text, err);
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
    out->adapted = speaker->adapted_ms != 0;
    out->unfinished_takes = speaker->draft_takes;
    out->digit_takes = speaker->digit_takes;
    out->free_takes = speaker->free_takes;
}

static int64_t seconds_up(int64_t ms)
{
    return (ms + 999) / 1000;
}

bool rpc_reply_speaker(struct rpc *rpc, struct store_tx *tx, struct speaker_id id,
                       struct error *err)
{
    struct store_speaker speaker;
    struct store_questions questions;
    struct store_consent consent;
    struct store_idiolect idiolect;
    struct store_lockout lockout;
    if (!store_get_speaker(tx, id, &speaker, err) || !store_get_lockout(tx, id, &lockout, err) ||
        !store_get_consent(tx, id, &consent, err) ||
        !store_get_idiolect(tx, id, &idiolect, NULL, err) ||
        !store_get_questions(tx, id, &questions, err))
        return false;
    Viv__V1__Speaker reply;
    char *prompts[STORE_MAX_QUESTIONS];
    rpc_write_speaker(&reply, &speaker);
    for (size_t i = 0; i < questions.count; i++)
        prompts[i] = (char *)questions.items[i].prompt;
    Viv__V1__Consent given = VIV__V1__CONSENT__INIT;
    given.given_at = consent.given_ms / 1000;
    given.actor = consent.actor;
    given.reference = consent.reference;
    reply.consent = consent.given_ms ? &given : NULL;
    lockout = lockout_now(lockout, rpc->daemon->config);
    reply.failures = lockout.failures;
    reply.locked_until = seconds_up(lockout.until_ms);
    reply.bigrams = idiolect.bigrams;
    reply.language = idiolect.language;
    reply.questions = prompts;
    reply.n_questions = questions.count;
    const bool ok = rpc_reply(rpc, &reply.base, err);
    store_questions_free(&questions);
    return ok;
}

bool rpc_audit(const struct rpc *rpc, struct store_tx *tx, const char *action, const char *speaker,
               const char *detail, struct error *err)
{
    const struct store_audit row = {.speaker = {.tenant = rpc->grant.tenant, .name = speaker},
                                    .action = action,
                                    .actor = rpc->grant.actor,
                                    .detail = detail};
    return store_add_audit(tx, &row, err);
}

void rpc_write_step(Viv__V1__Step *out, const struct step *step)
{
    viv__v1__step__init(out);
    out->id = (char *)step->id;
    out->ask = (Viv__V1__Mode)step->ask;
    out->prompt = (char *)step->prompt;
    out->expires_in_ms = step->expires_in_ms;
    out->enrolling = step->enrolling;
}

static void write_automatic_take(Viv__V1__AutomaticTake *out, const struct result *result)
{
    viv__v1__automatic_take__init(out);
    out->reason = (Viv__V1__Reason)(result->take_reason + 1);
    out->takes_needed = result_takes_needed(result);
    out->enrolled = result->enrolled;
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
    out->consulted = outcome->consulted;
    out->speech_ms = outcome->speech_ms;
    out->audio_ms = outcome->audio_ms;
    out->change_ms = outcome->change_ms;
    out->bigrams = outcome->bigrams;
    out->adapted = result->adapted;
    out->locked_until = seconds_up(result->locked_until_ms);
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
    rpc_write_sightings(&out->outcome, &out->sightings, result, &rpc->grant);
    viv__v1__event__init(&out->event);
    if (result->next.ask != ASK_NOTHING) {
        rpc_write_step(&out->next, &result->next);
        out->outcome.next = &out->next;
    }
    if (result->automatic) {
        write_automatic_take(&out->automatic_take, result);
        out->outcome.automatic_take = &out->automatic_take;
    }
    if (!result->enrolling || result->automatic) {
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
        enrolment->next_digits = (char *)result->next_digits;
    }
    out->event.event_case = VIV__V1__EVENT__EVENT_ENROLMENT;
    out->event.enrolment = enrolment;
    out->reply = &enrolment->base;
}

void rpc_send_news(void *rpc, const struct result *news)
{
    const struct outcome *outcome = &news->outcome;
    struct rpc_result reply;
    Viv__V1__Score score = VIV__V1__SCORE__INIT;
    Viv__V1__SpeakerChange change = VIV__V1__SPEAKER_CHANGE__INIT;
    rpc_write_result(&reply, rpc, news);
    if (outcome->verdict == VERDICT_ACCEPT) {
        reply.event.event_case = VIV__V1__EVENT__EVENT_ACCEPTED;
        reply.event.accepted = &reply.outcome;
    } else if (outcome->reason == REASON_SPEAKER_CHANGED) {
        change.change_ms = outcome->change_ms;
        change.audio_ms = outcome->audio_ms;
        reply.event.event_case = VIV__V1__EVENT__EVENT_SPEAKER_CHANGE;
        reply.event.speaker_change = &change;
    } else {
        score.score = outcome->score;
        score.speech_ms = outcome->speech_ms;
        score.audio_ms = outcome->audio_ms;
        reply.event.event_case = VIV__V1__EVENT__EVENT_SCORE;
        reply.event.score = &score;
    }
    rpc_send(rpc, &reply.event.base);
}
