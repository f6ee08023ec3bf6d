/* The answer to one of a speaker's questions. All of them are asked, whatever the answers, and
 * they are judged together: nothing that is told or stored shows how any one of them went. */
#include "call/answer.h"
#include "call/enrolment.h"
#include "daemon/chain.h"
#include "daemon/consent.h"

#include <math.h>

/* No other answers make up for a score below this. A right answer that was heard badly seldom falls
 * far below zero, and most answers with one wrong digit get the lowest score there is. */
static const float plainly_wrong = -4;

static bool check(struct order *order, struct store_tx *tx, struct error *err)
{
    struct store_questions questions;
    const bool ok = chain_read_questions(&questions, &order->chain, order, tx, err);
    store_questions_free(&questions);
    return ok;
}

static bool listen_for(struct attempt *attempt, const char *answer, struct audio_format format,
                       struct error *err)
{
    const struct daemon *daemon = attempt->daemon;
    return call_answer(&attempt->call, daemon->models, &attempt->order.policy, format,
                       daemon->lexicon, answer, err);
}

static bool start(struct attempt *attempt, struct audio_format format, struct error *err)
{
    struct order *order = &attempt->order;
    if (order->trial)
        return listen_for(attempt, order->text, format, err);
    struct store_questions questions = {0};
    struct store_tx *tx = NULL;
    bool ok = store_read_begin(&tx, attempt->daemon->crew.store, err) &&
              chain_read_questions(&questions, &order->chain, order, tx, err);
    store_read_end(tx);
    ok = ok && listen_for(attempt, questions.items[order->chain.answered].answer, format, err);
    store_questions_free(&questions);
    return ok;
}

/* By Markov's inequality, at most a share p of impostors reach a likelihood ratio of 1 / p. */
static bool passes(const struct attempt *attempt)
{
    const struct chain_state *chain = &attempt->order.chain;
    return chain->worst_answer > plainly_wrong &&
           chain->answers + chain->carried >= -log(attempt->order.policy.false_accept_rate) &&
           (attempt->daemon->config->single_answer || chain->answers > chain->best_answer);
}

/* Adds the answer to the chain, and leaves in its place an outcome that says nothing about it. */
static void add_answer(struct attempt *attempt, size_t question_count)
{
    struct chain_state *chain = &attempt->order.chain;
    struct outcome *outcome = &attempt->result.outcome;
    const struct outcome heard = *outcome;
    *outcome = (struct outcome){.reason = heard.reason, .audio_ms = heard.audio_ms};
    if (!heard.scored)
        return;
    chain->answers += heard.score;
    chain->best_answer = fmaxf(chain->best_answer, heard.score);
    chain->worst_answer = fminf(chain->worst_answer, heard.score);
    if (++chain->answered < question_count) {
        outcome->reason = REASON_MORE_NEEDED;
        return;
    }
    chain->passed = passes(attempt);
    outcome->verdict = chain->passed ? VERDICT_ACCEPT : VERDICT_REJECT;
    outcome->reason = chain->passed ? REASON_MATCH : REASON_WRONG_ANSWER;
}

static bool settle(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    struct order *order = &attempt->order;
    if (order->trial)
        return true;
    struct store_questions questions;
    const bool ok = chain_read_questions(&questions, &order->chain, order, tx, err);
    if (ok)
        add_answer(attempt, questions.count);
    *(bool *)attempt->state = questions.enrols;
    store_questions_free(&questions);
    return ok;
}

static bool offer_take(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    struct store_speaker speaker;
    if (!consent_check(&attempt->order, tx, err))
        return err->code == ERROR_PRECONDITION;
    return store_get_speaker(tx, order_speaker(&attempt->order), &speaker, err) &&
           (speaker.takes > 0 || speaker.draft_takes == ENROLMENT_MAX_TAKES ||
            chain_ask(attempt, ASK_PHRASE, tx, err));
}

static bool commit(struct attempt *attempt, struct store_tx *tx, struct error *err)
{
    const struct outcome *outcome = &attempt->result.outcome;
    const bool *enrols = attempt->state;
    if (attempt->order.trial || outcome->verdict == VERDICT_REJECT)
        return true;
    if (outcome->verdict == VERDICT_ACCEPT)
        return !*enrols || offer_take(attempt, tx, err);
    return outcome->reason == REASON_MORE_NEEDED ? chain_ask(attempt, ASK_ANSWER, tx, err)
                                                 : chain_repeat(attempt, tx, err);
}

const struct mode mode_answer = {
    .action = "answer",
    .ask = ASK_ANSWER,
    .roles = MAY_VERIFY,
    .state_size = sizeof(bool), /* whether a caller who passes is enrolled */
    .check = check,
    .start = start,
    .settle = settle,
    .commit = commit,
};
