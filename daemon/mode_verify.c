/* Verification of a pass-phrase, prompted digits or free speech against the claimed speaker's
 * voiceprint for it. */
#include "base/clock.h"
#include "call/talk.h"
#include "daemon/chain.h"
#include "daemon/enrolling.h"
#include "daemon/rebuild.h"
#include "engine/fingerprint.h"

#include <stdlib.h>
#include <string.h>

struct verifying {
    int64_t revision;                 /* of the voiceprint that was read */
    int64_t enrolled_ms;              /* likewise */
    struct bytes rebuilt;             /* if that was from other models */
    struct store_fingerprints recent; /* read for an accept */
};

static bool check(struct order *order, struct store_tx *tx, struct error *err)
{
    struct store_speaker speaker;
    if (!store_get_speaker(tx, order_speaker(order), &speaker, err))
        return false;
    if (order->print == PRINT_PHRASE)
        memcpy(order->text, speaker.text, sizeof order->text);
    return speaker.takes > 0 ||
           FAIL(err, ERROR_NOT_FOUND, "speaker \"%s\" has no voiceprint for %s", order->speaker,
                store_print_name(order->print));
}

/* The interval bounds how fast a run of calls can walk a voiceprint towards another voice. */
static bool may_adapt(const struct config *config, const struct store_speaker *speaker)
{
    return clock_unix_ms() - speaker->adapted_ms >= 3600000LL * config->adapt_hours;
}

static bool start_call(struct attempt *attempt, const struct claim *claim,
                       struct audio_format format, struct error *err)
{
    const struct order *order = &attempt->order;
    const struct models *models = attempt->daemon->models;
    if (order->print == PRINT_FREE)
        return call_talk(&attempt->call, models, &order->policy, format, claim, err);
    return order->print == PRINT_DIGITS
               ? call_digits(&attempt->call, models, &order->policy, format, claim, order->text,
                             err)
               : call_verify(&attempt->call, models, &order->policy, format, claim, err);
}

static bool start(struct attempt *attempt, struct audio_format format, struct error *err)
{
    const struct daemon *daemon = attempt->daemon;
    const struct speaker_id id = order_speaker(&attempt->order);
    struct verifying *verifying = attempt->state;
    struct store_voiceprint stored = {0};
    struct store_takes takes = {0};
    struct store_speaker speaker = {0};
    struct store_fingerprints recent = {0};
    struct store_tx *tx = NULL;

    bool ok = store_read_begin(&tx, daemon->crew.store, err) &&
              store_get_voiceprint(tx, id, &stored, err) &&
              store_get_speaker(tx, id, &speaker, err) &&
              (id.print != PRINT_FREE || store_get_fingerprints(tx, id, &recent, err));
    const bool stale = ok && strcmp(stored.model_id, models_id(daemon->models)) != 0;
    ok = ok && (!stale || store_get_takes(tx, id, &takes, err));
    store_read_end(tx);
    verifying->revision = stored.revision;
    verifying->enrolled_ms = speaker.enrolled_ms;
    /* A load test's few speakers stand for many, who seldom call twice in a day. */
    attempt->order.policy.adapt &= attempt->order.load || may_adapt(daemon->config, &speaker);

    struct claim claim = {stored.voiceprint, stored.adaptation, recent.joined,
                          attempt->order.chain.carried, &attempt->dictation.transcript};
    if (ok && stale) {
        ok = enrolling_hurry(&verifying->rebuilt, daemon, &takes, err);
        claim.voiceprint = verifying->rebuilt;
        claim.adaptation = (struct bytes){0};
    }
    ok = ok && start_call(attempt, &claim, format, err);
    store_fingerprints_free(&recent);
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

/* Commits run one at a time, so of parallel calls with one recording only the first gets past. */
static bool check_fresh(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    struct store_fingerprints *recent = &((struct verifying *)attempt->state)->recent;
    if (!store_get_fingerprints(tx, order_speaker(&attempt->order), recent, err))
        return false;
    if (recent->joined.size > 0 && call_replays(attempt->call, recent->joined)) {
        attempt->result.outcome.verdict = VERDICT_REJECT;
        attempt->result.outcome.reason = REASON_REPLAY;
    }
    return true;
}

static bool settle(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    return attempt->result.outcome.verdict != VERDICT_ACCEPT ||
           (check_unchanged(attempt->state, order_speaker(&attempt->order), tx, err) &&
            check_fresh(attempt, tx, err));
}

/* What an accepted call leaves behind. */
static bool remember(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    const struct verifying *verifying = attempt->state;
    const struct speaker_id id = order_speaker(&attempt->order);
    const struct bytes fingerprint = call_fingerprint(attempt->call);
    const struct bytes adaptation = call_adaptation(attempt->call);
    if (attempt->order.load)
        fingerprint_disguise(fingerprint);
    attempt->result.adapted = adaptation.size > 0 && !verifying->rebuilt.data;
    return (fingerprint.size == 0 || !attempt->daemon->config->remember_attempts ||
            store_add_fingerprint(tx, id, &verifying->recent, fingerprint, err)) &&
           (!attempt->result.adapted ||
            store_put_adaptation(tx, id, verifying->revision, adaptation, err));
}

static bool commit(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    const struct verifying *verifying = attempt->state;
    /* With a pretrained network, only the background rebuild makes a whole voiceprint. */
    if (verifying->rebuilt.data && !*attempt->daemon->config->embedding_model &&
        !rebuild_commit(tx, attempt->daemon, order_speaker(&attempt->order), verifying->revision,
                        verifying->rebuilt, err))
        return false;
    if (attempt->result.outcome.verdict != VERDICT_ACCEPT)
        return chain_after_voice(attempt, tx, err);
    return (attempt->order.grant.scratch && !attempt->order.load) || remember(attempt, tx, err);
}

static void release(void *state)
{
    struct verifying *verifying = state;
    store_fingerprints_free(&verifying->recent);
    free(verifying->rebuilt.data);
}

#define VERIFYING                                                                                  \
    .roles = MAY_VERIFY, .state_size = sizeof(struct verifying), .check = check, .start = start,   \
    .settle = settle, .commit = commit, .release = release

const struct mode mode_verify = {.action = "verify", .ask = ASK_PHRASE, VERIFYING};
const struct mode mode_digits = {.action = "digits", .ask = ASK_DIGITS, VERIFYING};

static bool settle_sequel(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    return attempt->result.outcome.verdict != VERDICT_ACCEPT ||
           check_unchanged(attempt->state, order_speaker(&attempt->order), tx, err);
}

/* The rest of an accepted call is no new try, and leaves nothing but its audit row. */
static const struct mode mode_follow = {
    .action = "follow", .settle = settle_sequel, .release = release};
const struct mode mode_free = {
    .action = "free", .ask = ASK_FREE, VERIFYING, .sequel = &mode_follow};
