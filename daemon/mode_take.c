/* One take of an enrolment. The takes kept so far are in the store, not in any call. */
#include "call/enrolment.h"
#include "daemon/enrolling.h"

#include <string.h>

static bool start(struct attempt *attempt, struct audio_format format, struct error *err)
{
    struct order *order = &attempt->order;
    return order_check(order, attempt->daemon, err) &&
           call_take(&attempt->call, attempt->daemon->models, &order->policy, format, order->phones,
                     err);
}

static bool conclude(struct attempt *attempt, struct error *err)
{
    const struct order *order = &attempt->order;
    struct enrolling *enrolling = attempt->state;
    struct store_takes *draft = &enrolling->draft;
    struct result *result = &attempt->result;
    if (!enrolling_load(enrolling, attempt->daemon, order, err))
        return false;
    if (draft->count > 0 && strcmp(draft->phones, order->phones) != 0)
        draft->count = 0; /* takes of another phrase are of no use */
    draft->text = order->text;
    draft->phones = order->phones;

    if (result->outcome.verdict != VERDICT_ACCEPT)
        result->outcome.take = (unsigned)draft->count + 1;
    else if (!enrolling_add(enrolling, attempt->daemon, call_recording(attempt->call),
                            &result->outcome, err))
        return false;
    result->enrolling = true;
    result->takes = (unsigned)draft->count;
    if (!order->finish || draft->count < ENROLMENT_MIN_TAKES)
        return true;
    return enrolling_build(&enrolling->voiceprint, attempt->daemon, draft, err);
}

static bool commit(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    const struct enrolling *enrolling = attempt->state;
    const struct order *order = &attempt->order;
    if (enrolling->voiceprint.data)
        return enrolling_commit(enrolling, attempt->daemon, order, tx, &attempt->result, err);
    return !enrolling->changed || store_put_draft(tx, order_speaker(order), &enrolling->draft, err);
}

static void release(void *state)
{
    enrolling_release(state);
}

const struct mode mode_take = {
    .action = "take",
    .roles = MAY_ENROL,
    .state_size = sizeof(struct enrolling),
    .check = enrolling_check,
    .start = start,
    .conclude = conclude,
    .commit = commit,
    .release = release,
};
