#include "daemon/chain.h"

#include "call/digits.h"
#include "store/steps.h"
#include "store/tokens.h"

#include <stdio.h>
#include <string.h>

static bool read_speaker(struct store_speaker *out, const struct order *order, struct store_tx *tx,
                         struct error *err)
{
    const struct speaker_id id = {order->grant.tenant, order->speaker, PRINT_PHRASE};
    return store_get_speaker(tx, id, out, err);
}

static bool can_ask(const struct daemon *daemon, const struct store_speaker *speaker, enum ask ask)
{
    return ask == ASK_PHRASE   ? speaker->takes > 0
           : ask == ASK_DIGITS ? speaker->digit_takes > 0
           : ask == ASK_FREE   ? speaker->free_takes > 0
                               : speaker->questions >= config_least_questions(daemon->config);
}

/* The prompt of the next question, or of the take that follows them. */
static bool prompt_from_questions(struct pending *pending, const struct order *order,
                                  struct store_tx *tx, struct error *err)
{
    struct store_questions questions;
    struct step *step = &pending->step;
    const bool ok = chain_read_questions(&questions, &pending->chain, order, tx, err);
    if (ok)
        snprintf(step->prompt, sizeof step->prompt, "%s",
                 step->enrolling ? questions.text
                                 : questions.items[pending->chain.answered].prompt);
    store_questions_free(&questions);
    return ok;
}

static bool write_prompt(struct pending *pending, const struct order *order, struct store_tx *tx,
                         struct error *err)
{
    struct step *step = &pending->step;
    if (step->ask == ASK_DIGITS)
        return digits_draw(step->prompt, DIGITS_PROMPTED, err);
    if (step->ask == ASK_FREE)
        return true;
    if (step->ask == ASK_ANSWER || step->enrolling)
        return prompt_from_questions(pending, order, tx, err);
    struct store_speaker speaker;
    if (!read_speaker(&speaker, order, tx, err))
        return false;
    memcpy(step->prompt, speaker.text, sizeof step->prompt);
    return true;
}

static bool draw(struct pending *out, const struct order *order, enum ask ask, struct store_tx *tx,
                 struct error *err)
{
    memset(out, 0, sizeof *out); /* its padding is stored too */
    memcpy(out->speaker, order->speaker, sizeof out->speaker);
    out->false_accept_rate = order->policy.false_accept_rate;
    out->chain = order->chain;
    out->step.ask = ask;
    out->step.enrolling = order->chain.passed;
    return write_prompt(out, order, tx, err);
}

static struct bytes bytes_of(struct pending *pending)
{
    return (struct bytes){(uint8_t *)pending, sizeof *pending};
}

bool chain_issue(struct pending *pending, const struct order *order, const struct daemon *daemon,
                 struct store_tx *tx, struct error *err)
{
    struct step *step = &pending->step;
    step->expires_in_ms = daemon->config->step_ms;
    return daemon_make_uuid(step->id, err) &&
           store_put_step(tx, order_speaker(order), step->id, step->expires_in_ms,
                          bytes_of(pending), err);
}

bool chain_redeem(struct pending *out, const struct store_grant *grant, const char *step,
                  struct store_tx *tx, struct error *err)
{
    return daemon_authorise(grant, MAY_VERIFY, err) && store_check_grant(tx, grant, err) &&
           store_take_step(tx, grant->tenant, step, bytes_of(out), err) &&
           (strcmp(out->step.id, step) == 0 ||
            FAIL(err, ERROR_CORRUPT, "the stored step is another one"));
}

bool chain_read_questions(struct store_questions *out, struct chain_state *chain,
                          const struct order *order, struct store_tx *tx, struct error *err)
{
    if (!store_get_questions(tx, order_speaker(order), out, err))
        return false;
    if (!chain->questions_revision)
        chain->questions_revision = out->revision;
    return (out->count > 0 && out->revision == chain->questions_revision) ||
           FAIL(err, ERROR_ABORTED, "the questions were replaced during the verification");
}

bool chain_begin(struct pending *out, const struct order *order, enum ask ask,
                 const struct daemon *daemon, struct store_tx *tx, struct error *err)
{
    static const char *const lacks[] = {[ASK_NOTHING] = "has not finished enrolling",
                                        [ASK_PHRASE] = "has no voiceprint for a pass-phrase",
                                        [ASK_DIGITS] = "has no voiceprint for digits",
                                        [ASK_ANSWER] = "has too few questions",
                                        [ASK_FREE] = "has no voiceprint for free speech"};
    static const enum ask preferred[] = {ASK_PHRASE, ASK_DIGITS, ASK_FREE, ASK_ANSWER};
    struct store_speaker speaker;
    if (!read_speaker(&speaker, order, tx, err))
        return false;
    for (const enum ask *first = preferred; first < preferred + COUNT(preferred); first++)
        if ((ask == ASK_NOTHING || ask == *first) && can_ask(daemon, &speaker, *first))
            return draw(out, order, *first, tx, err);
    return FAIL(err, ERROR_NOT_FOUND, "\"%s\" %s", order->speaker, lacks[ask]);
}

bool chain_resume(struct order *out, const struct daemon *daemon, const struct store_grant *grant,
                  const struct pending *pending, const char *speaker, struct error *err)
{
    if (*speaker && strcmp(speaker, pending->speaker) != 0)
        return FAIL(err, ERROR_INVALID, "the step is for another speaker");
    const struct mode *mode =
        pending->step.enrolling ? &mode_automatic_take : mode_of_ask(pending->step.ask);
    if (!order_init(out, daemon, mode, grant, pending->speaker, err))
        return false;
    out->policy.false_accept_rate = pending->false_accept_rate;
    out->chain = pending->chain;
    memcpy(out->text, pending->step.prompt, sizeof out->text);
    return true;
}

bool chain_ask(struct attempt *attempt, enum ask ask, struct store_tx *tx, struct error *err)
{
    struct pending pending;
    if (!draw(&pending, &attempt->order, ask, tx, err) ||
        !chain_issue(&pending, &attempt->order, attempt->daemon, tx, err))
        return false;
    attempt->result.next = pending.step;
    return true;
}

bool chain_repeat(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    struct order *order = &attempt->order;
    if (attempt->result.outcome.reason == REASON_WRONG_CODEC ||
        order->chain.repeats == CHAIN_REPEATS)
        return true;
    order->chain.repeats++;
    return chain_ask(attempt, order->mode->ask, tx, err);
}

/* Only a voice that was heard, and nearly passed, may go on to questions. Otherwise silence or a
 * recording would be a way round the voiceprint. */
static enum ask step_up(const struct attempt *attempt, const struct store_speaker *speaker)
{
    const struct daemon *daemon = attempt->daemon;
    const struct order *order = &attempt->order;
    const enum reason reason = attempt->result.outcome.reason;
    if (!daemon->config->step_up || (reason != REASON_UNSURE && reason != REASON_REPLAY))
        return ASK_NOTHING;
    if (order->mode->ask == ASK_FREE && reason == REASON_UNSURE &&
        can_ask(daemon, speaker, ASK_PHRASE))
        return ASK_PHRASE;
    if (order->mode->ask != ASK_DIGITS && can_ask(daemon, speaker, ASK_DIGITS))
        return ASK_DIGITS;
    return !order->chain.replayed && can_ask(daemon, speaker, ASK_ANSWER) ? ASK_ANSWER
                                                                          : ASK_NOTHING;
}

bool chain_after_voice(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    const struct outcome *outcome = &attempt->result.outcome;
    struct chain_state *chain = &attempt->order.chain;
    struct store_speaker speaker;
    if (attempt->order.trial)
        return true;
    if (!read_speaker(&speaker, &attempt->order, tx, err))
        return false;
    chain->replayed |= outcome->reason == REASON_REPLAY;
    const enum ask next = step_up(attempt, &speaker);
    if (next == ASK_NOTHING)
        return outcome->verdict == VERDICT_REJECT || chain_repeat(attempt, tx, err);
    /* A repeat carries nothing on: one voice saying one thing twice is no new evidence. */
    chain->carried = chain->replayed ? 0 : outcome_carried(outcome);
    return chain_ask(attempt, next, tx, err);
}
