/* FastAGI: a dialplan asks for a ticket before the audio, and for its result afterwards. */
#include "channels/fastagi.h"
#include "daemon/bearers.h"
#include "daemon/chain.h"
#include "daemon/consent.h"
#include "daemon/tickets.h"

#include <stdlib.h>

/* It lasts until both the link and the job are gone. */
struct dialogue {
    struct daemon *daemon;
    struct loop *loop;
    struct link *link;
    struct fastagi *agi;
    const struct fastagi_request *request;
    struct job job;
    bool busy;
    struct store_grant grant;
    enum ask ask; /* the request's mode */
    struct order order;
    struct watcher *watcher;
    struct keys keys;
};

static void close_dialogue(void *state)
{
    struct dialogue *dialogue = state;
    dialogue->link = NULL;
    if (dialogue->busy)
        return;
    watcher_cancel(dialogue->watcher);
    fastagi_free(dialogue->agi);
    free(dialogue);
}

/* ---- On a worker ---- */

static bool read_take(struct dialogue *dialogue, struct error *err)
{
    const struct fastagi_request *request = dialogue->request;
    struct order *order = &dialogue->order;
    if (!order_init(order, dialogue->daemon, &mode_take, &dialogue->grant, request->speaker, err) ||
        !consent_set(order, request->consent, err))
        return false;
    order->replace = request->replace;
    order->finish = true;
    if (dialogue->ask == ASK_ANSWER)
        return FAIL(err, ERROR_INVALID, "a take's mode is phrase, digits or free");
    if (dialogue->ask == ASK_FREE) {
        order_set_free(order);
        return true;
    }
    return dialogue->ask == ASK_DIGITS
               ? order_set_digits(order, request->text, err)
               : order_set_phrase(order, dialogue->daemon, request->text, NULL, 0, err);
}

static bool resume(struct dialogue *dialogue, const struct pending *pending, struct error *err)
{
    return chain_resume(&dialogue->order, dialogue->daemon, &dialogue->grant, pending, "", err);
}

static bool redeem(struct job *job, struct store_tx *tx, struct error *err)
{
    struct dialogue *dialogue = OWNER(job, struct dialogue, job);
    struct pending pending;
    struct order *order = &dialogue->order;
    return chain_redeem(&pending, &dialogue->grant, dialogue->request->step, tx, err) &&
           resume(dialogue, &pending, err) && order->mode->check(order, tx, err);
}

/* A dialplan plays the first prompt at once, so its step is never stored. */
static bool read_claim(struct dialogue *dialogue, struct error *err)
{
    const struct daemon *daemon = dialogue->daemon;
    struct order *order = &dialogue->order;
    struct store_tx *tx = NULL;
    struct pending first;
    const bool ok = order_init(order, daemon, &mode_verify, &dialogue->grant,
                               dialogue->request->speaker, err) &&
                    order_set_rate(order, dialogue->request->false_accept_rate, err) &&
                    store_read_begin(&tx, daemon->crew.store, err) &&
                    chain_begin(&first, order, dialogue->ask, daemon, tx, err);
    store_read_end(tx);
    return ok && resume(dialogue, &first, err);
}

static bool read_order(struct job *job, struct error *err)
{
    struct dialogue *dialogue = OWNER(job, struct dialogue, job);
    const struct fastagi_request *request = dialogue->request;
    if (!bearers_authenticate(dialogue->daemon, request->token, &dialogue->grant, err))
        return false;
    if (request->action == FASTAGI_RESULT)
        return true;
    if (request->action == FASTAGI_IDENTIFY)
        return daemon_has_room(dialogue->daemon, err) &&
               order_identify(&dialogue->order, dialogue->daemon, &dialogue->grant, request->group,
                              false, err) &&
               order_check(&dialogue->order, dialogue->daemon, err);
    if (request->action == FASTAGI_NEXT) {
        job->commit = redeem;
        job->subject = store_subject(dialogue->grant.tenant, request->step);
        return daemon_has_room(dialogue->daemon, err);
    }
    return daemon_has_room(dialogue->daemon, err) &&
           ask_parse(&dialogue->ask, request->mode, err) &&
           (request->action == FASTAGI_TAKE ? read_take(dialogue, err)
                                            : read_claim(dialogue, err)) &&
           order_check(&dialogue->order, dialogue->daemon, err);
}

/* ---- On the loop ---- */

static bool issue_ticket(struct dialogue *dialogue, struct error *err)
{
    const struct order *order = &dialogue->order;
    char ticket[UUID_TEXT_SIZE];
    if (!tickets_issue(dialogue->daemon->tickets, order, ticket, err))
        return false;
    const enum ask ask = order->print == PRINT_DIGITS ? ASK_DIGITS
                         : order->print == PRINT_FREE ? ASK_FREE
                                                      : order->mode->ask;
    const bool take =
        order->chain.passed || (order->mode == &mode_take && order->print == PRINT_PHRASE);
    fastagi_reply(
        dialogue->agi,
        &(struct report){.ticket = ticket, .ask = leg_ask(ask, take), .prompt = order->text});
    return true;
}

static void on_dtmf(void *context, char key)
{
    keys_add(&((struct dialogue *)context)->keys, key);
}

static void on_result(void *context, const struct result *result, const struct error *err)
{
    struct dialogue *dialogue = context;
    struct report report = leg_report(result, err, &dialogue->keys);
    if (result && result->sightings.source == SIGHTED_IN_WATCH_LISTS &&
        result->sightings.count > 0) {
        report.match = result->sightings.at[0].speaker;
        report.watch = result->sightings.at[0].group;
    }
    dialogue->watcher = NULL;
    fastagi_reply(dialogue->agi, &report);
}

static bool await_result(struct dialogue *dialogue, struct error *err)
{
    static const struct observer observer = {.dtmf = on_dtmf, .done = on_result};
    if (!tickets_watch(&dialogue->watcher, dialogue->daemon->tickets, dialogue->request->ticket,
                       &dialogue->grant, dialogue->loop, &observer, dialogue, err))
        return false;
    watcher_stop_waiting(dialogue->watcher); /* the dialplan is past sending audio */
    return true;
}

static void on_order_read(struct job *job, const struct error *failure)
{
    struct dialogue *dialogue = OWNER(job, struct dialogue, job);
    struct error err;
    dialogue->busy = false;
    if (!dialogue->link)
        close_dialogue(dialogue);
    else if (failure)
        on_result(dialogue, NULL, failure);
    else if (!(dialogue->request->action == FASTAGI_RESULT ? await_result(dialogue, &err)
                                                           : issue_ticket(dialogue, &err)))
        on_result(dialogue, NULL, &err);
}

static void on_request(void *context, const struct fastagi_request *request)
{
    struct dialogue *dialogue = context;
    dialogue->request = request;
    dialogue->busy = true;
    dialogue->job = (struct job){.work = read_order, .done = on_order_read, .lane = LANE_CALLS};
    loop_submit(dialogue->loop, &dialogue->job);
}

static void on_send(void *context, const void *data, size_t size)
{
    link_send(((struct dialogue *)context)->link, data, size);
}

static void on_finished(void *context)
{
    link_close(((struct dialogue *)context)->link);
}

/* A dialogue takes milliseconds, so the link is never established: its first deadline stands. */
static void *open_dialogue(struct link *link, struct daemon *daemon, struct loop *loop)
{
    static const struct fastagi_events events = {on_request, on_send, on_finished};
    struct dialogue *dialogue = malloc(sizeof *dialogue);
    if (!dialogue)
        return NULL;
    *dialogue = (struct dialogue){.daemon = daemon, .loop = loop, .link = link};
    if ((dialogue->agi = fastagi_new(&events, dialogue)))
        return dialogue;
    free(dialogue);
    return NULL;
}

static bool receive(void *state, const uint8_t *data, size_t size, struct error *err)
{
    return fastagi_receive(((struct dialogue *)state)->agi, data, size, err);
}

const struct protocol fastagi_protocol = {"FastAGI", open_dialogue, receive,
                                          .close = close_dialogue};
