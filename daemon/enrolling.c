#include "daemon/enrolling.h"

#include "call/enrolment.h"
#include "call/talk.h"
#include "daemon/consent.h"
#include "daemon/sketching.h"
#include "engine/digits.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static_assert((int)STORE_MAX_TAKES == (int)ENROLMENT_MAX_TAKES, "the store holds every take");

static struct enrolment as_enrolment(const struct store_takes *takes)
{
    struct enrolment enrolment = {
        .phones = takes->phones, .take_count = takes->count, .talk = takes->print == PRINT_FREE};
    memcpy(enrolment.takes, takes->takes, sizeof enrolment.takes);
    for (size_t i = 0; i < takes->count; i++)
        enrolment.digits[i] = takes->digits[i];
    return enrolment;
}

bool enrolling_check(struct order *order, struct store_tx *tx, struct error *err)
{
    struct store_speaker speaker;
    if (!consent_check(order, tx, err))
        return false;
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

bool enrolling_listen(struct call **out, const struct daemon *daemon, const struct order *order,
                      const char *digits, struct audio_format format, struct error *err)
{
    if (order->print == PRINT_FREE)
        return call_talk_take(out, daemon->models, &order->policy, format, err);
    return digits ? call_digit_take(out, daemon->models, &order->policy, format, digits, err)
                  : call_take(out, daemon->models, &order->policy, format, order->phones, err);
}

bool enrolling_add(struct enrolling *enrolling, const struct daemon *daemon, struct samples take,
                   const char *digits, struct outcome *outcome, struct error *err)
{
    struct store_takes *draft = &enrolling->draft;
    if (draft->count == ENROLMENT_MAX_TAKES)
        return FAIL(err, ERROR_PRECONDITION, "the enrolment has all %d takes: finish or cancel it",
                    ENROLMENT_MAX_TAKES);
    draft->digits[draft->count] = digits;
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
    for (size_t i = check.take; i < draft->count; i++) {
        draft->takes[i - 1] = draft->takes[i];
        draft->digits[i - 1] = draft->digits[i];
        draft->bigrams[i - 1] = draft->bigrams[i];
    }
    draft->count--;
    outcome->verdict = check.verdict;
    outcome->reason = check.reason;
    outcome->take = check.take;
    outcome->other_take = check.other_take;
    return true;
}

static bool lacks_digits(const struct store_takes *takes)
{
    return takes->count > 0 && takes->digits[0] && digits_missing(takes->digits, takes->count);
}

unsigned enrolling_takes_needed(const struct store_takes *takes)
{
    size_t samples = 0;
    for (size_t i = 0; i < takes->count; i++)
        samples += takes->takes[i].count;
    if (takes->print == PRINT_FREE)
        return samples / SAMPLES_PER_MS < TALK_LEAST_ENROLLED_MS;
    return takes->count < ENROLMENT_MIN_TAKES ? ENROLMENT_MIN_TAKES - (unsigned)takes->count
                                              : lacks_digits(takes);
}

bool enrolling_build(struct bytes *voiceprint, const struct daemon *daemon,
                     const struct store_takes *takes, struct error *err)
{
    if (lacks_digits(takes))
        return FAIL(err, ERROR_PRECONDITION, "the takes must cover all ten digits");
    const struct enrolment enrolment = as_enrolment(takes);
    return enrolment_build(voiceprint, daemon->models, &enrolment, err);
}

bool enrolling_hurry(struct bytes *voiceprint, const struct daemon *daemon,
                     const struct store_takes *takes, struct error *err)
{
    struct enrolment enrolment = as_enrolment(takes);
    enrolment.hurried = true;
    return enrolment_build(voiceprint, daemon->models, &enrolment, err);
}

bool enrolling_commit(const struct enrolling *enrolling, const struct daemon *daemon,
                      const struct order *order, struct store_tx *tx, struct result *result,
                      struct error *err)
{
    const struct store_audit row = {.speaker = order_speaker(order),
                                    .action = "enrol",
                                    .actor = order->grant.actor,
                                    .model_id = models_id(daemon->models)};
    const struct speaker_id shown = {order->grant.tenant, order->speaker, PRINT_PHRASE};
    result->enrolled =
        store_enrol(tx, row.speaker, &enrolling->draft, row.model_id, enrolling->voiceprint,
                    order->replace, err) &&
        (order->print != PRINT_FREE ||
         store_put_idiolect(tx, row.speaker, &enrolling->idiolect, enrolling->counts, err)) &&
        sketching_renew(tx, daemon, row.speaker, err) && consent_record(order, tx, err) &&
        store_add_audit(tx, &row, err) && store_get_speaker(tx, shown, &result->speaker, err);
    result->outcome.bigrams = enrolling->idiolect.bigrams;
    return result->enrolled;
}

void enrolling_release(struct enrolling *enrolling)
{
    store_takes_free(&enrolling->draft);
    for (size_t i = 0; i < COUNT(enrolling->counted); i++)
        store_counts_free(&enrolling->counted[i]);
    store_counts_free(&enrolling->counts);
    free(enrolling->voiceprint.data);
}
