#include "daemon/enrolling.h"

#include "call/enrolment.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static_assert((int)STORE_MAX_TAKES == (int)ENROLMENT_MAX_TAKES, "the store holds every take");

static struct enrolment as_enrolment(const struct store_takes *takes)
{
    struct enrolment enrolment = {.phones = takes->phones, .take_count = takes->count};
    memcpy(enrolment.takes, takes->takes, sizeof enrolment.takes);
    return enrolment;
}

bool enrolling_check(struct order *order, struct store_tx *tx, struct error *err)
{
    struct store_speaker speaker;
    if (order->replace)
        return true;
    if (!store_get_speaker(tx, order_speaker(order), &speaker, err))
        return err->code == ERROR_NOT_FOUND;
    return speaker.takes == 0 ||
           FAIL(err, ERROR_EXISTS, "\"%s\" is already enrolled; ask to replace the voiceprint",
                order->speaker);
}

bool enrolling_load(struct enrolling *enrolling, const struct daemon *daemon,
                    const struct order *order, struct error *err)
{
    struct store_tx *tx = NULL;
    const bool ok = store_read_begin(&tx, daemon->crew.store, err) &&
                    store_get_draft(tx, order_speaker(order), &enrolling->draft, err);
    store_read_end(tx);
    return ok;
}

bool enrolling_add(struct enrolling *enrolling, const struct daemon *daemon, struct samples take,
                   struct outcome *outcome, struct error *err)
{
    struct store_takes *draft = &enrolling->draft;
    if (draft->count == ENROLMENT_MAX_TAKES)
        return FAIL(err, ERROR_PRECONDITION, "the enrolment has all %d takes: finish or cancel it",
                    ENROLMENT_MAX_TAKES);
    draft->takes[draft->count++] = take;
    enrolling->changed = true;

    const struct enrolment enrolment = as_enrolment(draft);
    struct outcome check = {0};
    if (!enrolment_check(&check, daemon->models, &enrolment, err))
        return false;
    if (check.verdict == VERDICT_ACCEPT)
        return true;
    if (check.take < 1 || check.take > draft->count)
        return FAIL(err, ERROR_INTERNAL, "the takes were refused, but none was named");
    memmove(&draft->takes[check.take - 1], &draft->takes[check.take],
            (draft->count-- - check.take) * sizeof *draft->takes);
    outcome->verdict = check.verdict;
    outcome->reason = check.reason;
    outcome->take = check.take;
    outcome->other_take = check.other_take;
    return true;
}

bool enrolling_build(struct bytes *voiceprint, const struct daemon *daemon,
                     const struct store_takes *takes, struct error *err)
{
    const struct enrolment enrolment = as_enrolment(takes);
    return enrolment_build(voiceprint, daemon->models, &enrolment, err);
}

bool enrolling_commit(const struct enrolling *enrolling, const struct daemon *daemon,
                      const struct order *order, struct store_tx *tx, struct result *result,
                      struct error *err)
{
    const struct store_audit row = {
        .speaker = order_speaker(order), .action = "enrol", .model_id = models_id(daemon->models)};
    result->enrolled = store_enrol(tx, row.speaker, &enrolling->draft, row.model_id,
                                   enrolling->voiceprint, order->replace, err) &&
                       store_add_audit(tx, &row, err) &&
                       store_get_speaker(tx, row.speaker, &result->speaker, err);
    return result->enrolled;
}

void enrolling_release(struct enrolling *enrolling)
{
    store_takes_free(&enrolling->draft);
    free(enrolling->voiceprint.data);
}
