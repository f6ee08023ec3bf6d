/* viv.v1.Speakers' SetQuestions. No message here quotes an answer. */
#include "call/answer.h"
#include "daemon/consent.h"
#include "daemon/rpc_values.h"
#include "store/privacy.h"

#include <string.h>
#include <strings.h>

enum { MAX_PROMPT = 256, MAX_ANSWER = 128 };

struct work {
    struct order order;
    struct store_questions questions; /* borrows from the request and the order */
};

static bool add_question(struct store_questions *questions, const Viv__V1__Question *question,
                         const struct daemon *daemon, struct error *err)
{
    if (!*question->prompt || strlen(question->prompt) > MAX_PROMPT ||
        !order_is_utf8(question->prompt))
        return FAIL(err, ERROR_INVALID, "a prompt is 1 to %d bytes of UTF-8", MAX_PROMPT);
    if (strlen(question->answer) > MAX_ANSWER)
        return FAIL(err, ERROR_INVALID, "the answer is over %d bytes", MAX_ANSWER);
    /* One secret that answered two questions would pass a caller by itself. */
    for (size_t i = 0; i < questions->count; i++)
        if (strcasecmp(questions->items[i].answer, question->answer) == 0)
            return FAIL(err, ERROR_INVALID, "it has the same answer as question %zu", i + 1);
    questions->items[questions->count].prompt = question->prompt;
    questions->items[questions->count++].answer = question->answer;
    return answer_check(daemon->lexicon, question->answer, err);
}

static bool read_questions(struct rpc *rpc, struct error *err)
{
    const Viv__V1__SetQuestionsRequest *request = rpc->request;
    struct work *work = rpc->state;
    const size_t count = request->n_questions, least = config_least_questions(rpc->daemon->config);
    if (count > STORE_MAX_QUESTIONS || (count > 0 && count < least))
        return FAIL(err, ERROR_INVALID, "a speaker may have %zu to %d questions, not %zu", least,
                    STORE_MAX_QUESTIONS, count);
    Viv__V1__Profile profile = VIV__V1__PROFILE__INIT;
    profile.speaker = request->speaker;
    profile.text = request->text;
    profile.consent = request->consent;
    profile.n_pronunciations = request->n_pronunciations;
    profile.pronunciations = request->pronunciations;
    if (!rpc_read_profile(&work->order, rpc, &profile, err))
        return false;
    work->questions = (struct store_questions){.enrols = request->enrol_automatically,
                                               .text = work->order.text,
                                               .phones = work->order.phones};
    for (size_t i = 0; i < count; i++)
        if (!add_question(&work->questions, request->questions[i], rpc->daemon, err))
            return FAIL_WITHIN(err, "question %zu", i + 1);
    return true;
}

static bool commit(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const struct work *work = rpc->state;
    const struct speaker_id id = order_speaker(&work->order);
    const bool enrols = work->questions.enrols && work->questions.count > 0;
    if (!store_put_questions(tx, id, &work->questions, err) ||
        (enrols && !consent_record(&work->order, tx, err)) || !store_note_use(tx, id, err) ||
        !rpc_audit(rpc, tx, "set_questions", id.name, NULL, err))
        return false;
    /* A speaker who had nothing but questions has gone with them, and the reply is empty. */
    return rpc_reply_speaker(rpc, tx, id, err) || err->code == ERROR_NOT_FOUND;
}

const struct method question_methods[] = {
    {"SetQuestions", &viv__v1__set_questions_request__descriptor, MAY_ENROL,
     .state_size = sizeof(struct work), .work = read_questions, .commit = commit},
    {0},
};
