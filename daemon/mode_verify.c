/* Verification of a pass-phrase against the claimed speaker's voiceprint. */
#include "daemon/enrolling.h"

#include <stdlib.h>
#include <string.h>

struct verifying {
    int64_t revision;     /* of the voiceprint that was read */
    int64_t enrolled_ms;  /* likewise */
    struct bytes rebuilt; /* if that was from other models */
};

static bool check(struct order *order, struct store_tx *tx, struct error *err)
{
    struct store_speaker speaker;
    if (!store_get_speaker(tx, order_speaker(order), &speaker, err))
        return false;
    memcpy(order->text, speaker.text, sizeof order->text);
    return speaker.takes > 0 ||
           FAIL(err, ERROR_NOT_FOUND, "\"%s\" has not finished enrolling", order->speaker);
}

static bool start(struct attempt *attempt, struct audio_format format, struct error *err)
{
    const struct daemon *daemon = attempt->daemon;
    const struct speaker_id id = order_speaker(&attempt->order);
    struct verifying *verifying = attempt->state;
    struct store_voiceprint stored = {0};
    struct store_takes takes = {0};
    struct store_speaker speaker = {0};
    struct store_tx *tx = NULL;

    bool ok = store_read_begin(&tx, daemon->crew.store, err) &&
              store_get_voiceprint(tx, id, &stored, err) &&
              store_get_speaker(tx, id, &speaker, err);
    const bool stale = ok && strcmp(stored.model_id, models_id(daemon->models)) != 0;
    ok = ok && (!stale || store_get_takes(tx, id, &takes, err));
    store_read_end(tx);
    verifying->revision = stored.revision;
    verifying->enrolled_ms = speaker.enrolled_ms;

    struct claim claim = {stored.voiceprint, stored.adaptation};
    if (ok && stale) {
        ok = enrolling_build(&verifying->rebuilt, daemon, &takes, err);
        claim = (struct claim){.voiceprint = verifying->rebuilt};
    }
    ok = ok &&
         call_verify(&attempt->call, daemon->models, &attempt->order.policy, format, &claim, err);
    store_takes_free(&takes);
    store_voiceprint_free(&stored);
    return ok;
}

/* A voiceprint that was erased or replaced during the call lets nobody in. */
static bool check_unchanged(const struct verifying *verifying, struct speaker_id id,
                            struct store_tx *tx, struct error *err)
{
    struct store_speaker speaker;
    return store_get_speaker(tx, id, &speaker, err) &&
           (speaker.enrolled_ms == verifying->enrolled_ms ||
            FAIL(err, ERROR_ABORTED, "the voiceprint was replaced during the call"));
}

static bool commit(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    const struct verifying *verifying = attempt->state;
    const struct speaker_id id = order_speaker(&attempt->order);
    if (attempt->result.outcome.verdict == VERDICT_ACCEPT &&
        !check_unchanged(verifying, id, tx, err))
        return false;
    if (verifying->rebuilt.data)
        return store_put_rebuilt(tx, id, verifying->revision, models_id(attempt->daemon->models),
                                 verifying->rebuilt, err);
    const struct bytes adaptation = call_adaptation(attempt->call);
    attempt->result.adapted = adaptation.size > 0 && !attempt->order.grant.scratch;
    return !attempt->result.adapted ||
           store_put_adaptation(tx, id, verifying->revision, adaptation, err);
}

static void release(void *state)
{
    const struct verifying *verifying = state;
    free(verifying->rebuilt.data);
}

const struct mode mode_verify = {
    .action = "verify",
    .roles = MAY_VERIFY,
    .state_size = sizeof(struct verifying),
    .check = check,
    .start = start,
    .commit = commit,
    .release = release,
};
