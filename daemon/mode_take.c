/* One take of an enrolment. The takes kept so far are in the store, not in any call. */
#include "call/enrolment.h"
#include "daemon/chain.h"
#include "daemon/consent.h"
#include "daemon/enrolling.h"

#include <stdio.h>
#include <string.h>

enum { DIGITS_IN_A_TAKE = 10 };

static const char *digits_of(const struct order *order)
{
    return order->print == PRINT_DIGITS ? order->text : NULL;
}

static bool check(struct order *order, struct store_tx *tx, struct error *err)
{
    return enrolling_check(order, tx, err) && (order->print != PRINT_DIGITS || *order->text ||
                                               digits_draw(order->text, DIGITS_IN_A_TAKE, err));
}

static bool start(struct attempt *attempt, struct audio_format format, struct error *err)
{
    struct order *order = &attempt->order;
    if (order->print == PRINT_DIGITS && !*order->text)
        return FAIL(err, ERROR_INVALID, "a take of digits needs them as its text");
    return order_check(order, attempt->daemon, err) &&
           enrolling_listen(&attempt->call, attempt->daemon, order, digits_of(order), format, err);
}

static bool conclude(struct attempt *attempt, struct error *err)
{
    const struct order *order = &attempt->order;
    struct enrolling *enrolling = attempt->state;
    struct store_takes *draft = &enrolling->draft;
    const struct buffer *said = &attempt->dictation.transcript.text;
    struct result *result = &attempt->result;
    if (!enrolling_load(enrolling, attempt->daemon, order, err))
        return false;
    if (draft->count > 0 && strcmp(draft->phones, order->phones) != 0)
        draft->count = 0; /* takes of another phrase are of no use */
    draft->text = order->print == PRINT_DIGITS ? "" : order->text;
    draft->phones = order->phones;

    if (result->outcome.verdict != VERDICT_ACCEPT)
        result->outcome.take = (unsigned)draft->count + 1;
    else if (!enrolling_count_words(enrolling, order, (const char *)said->data, said->size, err) ||
             !enrolling_add(enrolling, attempt->daemon, call_recording(attempt->call),
                            digits_of(order), &result->outcome, err))
        return false;
    result->enrolling = true;
    result->takes = (unsigned)draft->count;
    result->takes_needed = enrolling_takes_needed(draft);
    if (order->finish && result_takes_needed(result) == 0)
        return enrolling_finish(enrolling, attempt->daemon, err);
    return order->print != PRINT_DIGITS || digits_draw(result->next_digits, DIGITS_IN_A_TAKE, err);
}

static bool commit(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    const struct enrolling *enrolling = attempt->state;
    const struct order *order = &attempt->order;
    if (enrolling->voiceprint.data)
        return enrolling_commit(enrolling, attempt->daemon, order, tx, &attempt->result, err);
    return !enrolling->changed ||
           (store_put_draft(tx, order_speaker(order), &enrolling->draft, err) &&
            (enrolling->draft.count == 0 || consent_record(order, tx, err)));
}

static void release(void *state)
{
    enrolling_release(state);
}

const struct mode mode_take = {
    .action = "take",
    .roles = MAY_ENROL,
    .state_size = sizeof(struct enrolling),
    .check = check,
    .start = start,
    .conclude = conclude,
    .commit = commit,
    .release = release,
};

/* ---- The take of a caller who has just passed the questions ---- */

static bool check_automatic(struct order *order, struct store_tx *tx, struct error *err)
{
    struct store_questions questions;
    const bool ok = chain_read_questions(&questions, &order->chain, order, tx, err);
    if (ok)
        snprintf(order->phones, sizeof order->phones, "%s", questions.phones);
    store_questions_free(&questions);
    order->finish = true;
    return ok && enrolling_check(order, tx, err);
}

/* The check is made again, so that a speaker who was erased meanwhile doesn't come back. */
static bool commit_automatic(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    struct result *result = &attempt->result;
    struct outcome *outcome = &result->outcome;
    if (!check_automatic(&attempt->order, tx, err) || !commit(attempt, tx, err))
        return false;
    /* A take that reached the draft is this verification's one, even if it then displaced another.
     */
    const struct enrolling *enrolling = attempt->state;
    if (!enrolling->changed && !chain_repeat(attempt, tx, err))
        return false;
    result->automatic = true;
    result->take_reason = outcome->reason;
    *outcome = (struct outcome){VERDICT_ACCEPT, REASON_MATCH, .speech_ms = outcome->speech_ms,
                                .audio_ms = outcome->audio_ms};
    return true;
}

const struct mode mode_automatic_take = {
    .action = "automatic_take",
    .ask = ASK_PHRASE,
    .roles = MAY_VERIFY,
    .state_size = sizeof(struct enrolling),
    .check = check_automatic,
    .start = start,
    .conclude = conclude,
    .commit = commit_automatic,
    .release = release,
};
