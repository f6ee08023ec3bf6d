#include "daemon/tickets.h"

#include "base/clock.h"
#include "daemon/bearers.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUCKET_DIGITS = 3, /* of the id's 32 hexadecimal ones */
    BUCKETS = 1 << 4 * BUCKET_DIGITS,
    RESULT_LIFE_MS = 60000,
    MAX_RESULTS = 100000,         /* about a kilobyte each */
    MAX_WAITING_TEXT = 256 << 20, /* bytes of transcripts that no call has taken yet */
};

enum stage { ISSUED, IN_CALL, CLOSED, STAGES };

struct ticket {
    struct tickets *tickets;
    LIST_ENTRY(ticket) bucket;
    TAILQ_ENTRY(ticket) queue;
    enum stage stage;
    int64_t since_ms;
    char id[UUID_TEXT_SIZE], tenant[STORE_NAME_SIZE], speaker[STORE_NAME_SIZE];
    unsigned roles;
    struct order *order; /* while issued */
    bool free_speech;
    struct transcript waiting;
    size_t transcribed; /* bytes, waiting or taken */
    struct watcher *watcher;
    struct keys keys; /* not yet told */
    bool has_news;    /* likewise */
    struct result news;
    struct result result;
    struct error error;
};

struct watcher {
    struct task task;
    struct tickets *tickets;
    struct loop *loop;
    const struct observer *observer;
    void *context;
    /* Under the lock. */
    struct ticket *ticket; /* NULL once cancelled */
    bool posted;
};

struct tickets {
    pthread_mutex_t lock; /* guards all of this, and every ticket */
    unsigned limit, life_ms;
    bool stopped;
    TAILQ_HEAD(, ticket) queues[STAGES]; /* oldest first */
    size_t counts[STAGES], waiting_text;
    LIST_HEAD(, ticket) buckets[BUCKETS];
};

/* ---- With the lock held ---- */

static size_t bucket_of(const char *id)
{
    char digits[BUCKET_DIGITS + 1] = {0};
    memcpy(digits, id, BUCKET_DIGITS);
    return strtoul(digits, NULL, 16) % BUCKETS;
}

static struct ticket *find(const struct tickets *tickets, const char *text)
{
    char id[UUID_TEXT_SIZE];
    if (strlen(text) != UUID_TEXT_SIZE - 1)
        return NULL;
    for (size_t i = 0; i < UUID_TEXT_SIZE; i++)
        id[i] = (char)tolower((unsigned char)text[i]);
    struct ticket *ticket = LIST_FIRST(&tickets->buckets[bucket_of(id)]);
    while (ticket && CRYPTO_memcmp(ticket->id, id, sizeof id) != 0)
        ticket = LIST_NEXT(ticket, bucket);
    return ticket;
}

static void enter_stage(struct ticket *ticket, enum stage stage)
{
    ticket->stage = stage;
    ticket->since_ms = clock_monotonic_ms();
    TAILQ_INSERT_TAIL(&ticket->tickets->queues[stage], ticket, queue);
    ticket->tickets->counts[stage]++;
}

static void leave_stage(struct ticket *ticket)
{
    TAILQ_REMOVE(&ticket->tickets->queues[ticket->stage], ticket, queue);
    ticket->tickets->counts[ticket->stage]--;
    if (ticket->order)
        explicit_bzero(ticket->order, sizeof *ticket->order);
    free(ticket->order);
    ticket->order = NULL;
}

static struct transcript take_waiting(struct ticket *ticket)
{
    const struct transcript waiting = ticket->waiting;
    ticket->tickets->waiting_text -= waiting.text.size;
    ticket->waiting = (struct transcript){0};
    return waiting;
}

static void drop_waiting(struct ticket *ticket)
{
    struct transcript waiting = take_waiting(ticket);
    transcript_free(&waiting);
}

static void discard(struct ticket *ticket)
{
    drop_waiting(ticket);
    leave_stage(ticket);
    LIST_REMOVE(ticket, bucket);
    explicit_bzero(ticket, sizeof *ticket);
    free(ticket);
}

static void notify(struct ticket *ticket)
{
    struct watcher *watcher = ticket->watcher;
    if (watcher && !watcher->posted) {
        watcher->posted = true;
        loop_post(watcher->loop, &watcher->task);
    }
}

static void settle(struct ticket *ticket, const struct result *result, const struct error *err)
{
    if (result)
        ticket->result = *result;
    else
        ticket->error = *err;
    drop_waiting(ticket);
    leave_stage(ticket);
    enter_stage(ticket, CLOSED);
    notify(ticket);
}

static void expire(struct tickets *tickets)
{
    static const struct error unused = {ERROR_DEADLINE, "no audio joined the ticket in time"};
    const int64_t now = clock_monotonic_ms();
    struct ticket *ticket, *next;
    while ((ticket = TAILQ_FIRST(&tickets->queues[ISSUED])) &&
           (tickets->stopped || now - ticket->since_ms >= tickets->life_ms))
        settle(ticket, NULL, tickets->stopped ? &error_stopping : &unused);
    for (ticket = TAILQ_FIRST(&tickets->queues[CLOSED]); ticket; ticket = next) {
        if (now - ticket->since_ms < RESULT_LIFE_MS && tickets->counts[CLOSED] <= MAX_RESULTS)
            break;
        next = TAILQ_NEXT(ticket, queue);
        if (!ticket->watcher)
            discard(ticket);
    }
}

/* ---- Tickets ---- */

bool tickets_new(struct tickets **out, unsigned limit, unsigned life_ms, struct error *err)
{
    struct tickets *tickets = calloc(1, sizeof *tickets);
    if (!tickets)
        return FAIL_MEMORY(err);
    pthread_mutex_init(&tickets->lock, NULL);
    tickets->limit = limit;
    tickets->life_ms = life_ms;
    for (int stage = 0; stage < STAGES; stage++)
        TAILQ_INIT(&tickets->queues[stage]);
    *out = tickets;
    return true;
}

void tickets_free(struct tickets *tickets)
{
    if (!tickets)
        return;
    for (int stage = 0; stage < STAGES; stage++) {
        for (struct ticket *ticket = TAILQ_FIRST(&tickets->queues[stage]), *next; ticket;
             ticket = next) {
            next = TAILQ_NEXT(ticket, queue);
            discard(ticket);
        }
    }
    pthread_mutex_destroy(&tickets->lock);
    free(tickets);
}

void tickets_expire(struct tickets *tickets)
{
    pthread_mutex_lock(&tickets->lock);
    expire(tickets);
    pthread_mutex_unlock(&tickets->lock);
}

void tickets_set_limit(struct tickets *tickets, unsigned limit)
{
    pthread_mutex_lock(&tickets->lock);
    tickets->limit = limit;
    pthread_mutex_unlock(&tickets->lock);
}

void tickets_stop(struct tickets *tickets)
{
    pthread_mutex_lock(&tickets->lock);
    tickets->stopped = true;
    expire(tickets);
    pthread_mutex_unlock(&tickets->lock);
}

void tickets_revoke(struct tickets *tickets, const char *actor)
{
    pthread_mutex_lock(&tickets->lock);
    for (struct ticket *ticket = TAILQ_FIRST(&tickets->queues[ISSUED]), *next; ticket;
         ticket = next) {
        next = TAILQ_NEXT(ticket, queue);
        if (strcmp(ticket->order->grant.actor, actor) == 0)
            settle(ticket, NULL, &error_revoked);
    }
    pthread_mutex_unlock(&tickets->lock);
}

void tickets_forget(struct tickets *tickets, const struct store_erased *who, size_t count)
{
    static const struct error gone = {ERROR_NOT_FOUND, "the speaker was erased"};
    pthread_mutex_lock(&tickets->lock);
    for (struct ticket *ticket = TAILQ_FIRST(&tickets->queues[ISSUED]), *next; ticket;
         ticket = next) {
        next = TAILQ_NEXT(ticket, queue);
        if (store_is_erased(who, count, ticket->tenant, ticket->speaker))
            settle(ticket, NULL, &gone);
    }
    for (struct ticket *ticket = TAILQ_FIRST(&tickets->queues[CLOSED]); ticket;
         ticket = TAILQ_NEXT(ticket, queue)) {
        if (store_is_erased(who, count, ticket->tenant, ticket->speaker)) {
            explicit_bzero(&ticket->result.next, sizeof ticket->result.next);
            explicit_bzero(ticket->result.speaker.text, sizeof ticket->result.speaker.text);
        }
    }
    pthread_mutex_unlock(&tickets->lock);
}

static bool admit(struct tickets *tickets, struct ticket *ticket, struct error *err)
{
    if (tickets->stopped) {
        *err = error_stopping;
        return false;
    }
    if (tickets->counts[ISSUED] >= tickets->limit)
        return FAIL(err, ERROR_EXHAUSTED, "%u tickets are waiting for audio", tickets->limit);
    LIST_INSERT_HEAD(&tickets->buckets[bucket_of(ticket->id)], ticket, bucket);
    enter_stage(ticket, ISSUED);
    return true;
}

bool tickets_issue(struct tickets *tickets, const struct order *order, char id[UUID_TEXT_SIZE],
                   struct error *err)
{
    struct ticket *ticket = calloc(1, sizeof *ticket);
    struct order *copy = malloc(sizeof *copy);
    bool ok = ticket && copy ? daemon_make_uuid(id, err) : FAIL_MEMORY(err);
    if (ok) {
        *copy = *order;
        ticket->tickets = tickets;
        ticket->order = copy;
        ticket->free_speech = order->print == PRINT_FREE;
        if (ticket->free_speech)
            memcpy(copy->ticket, id, sizeof copy->ticket);
        ticket->roles = order->mode->roles;
        memcpy(ticket->id, id, sizeof ticket->id);
        memcpy(ticket->tenant, order->grant.tenant, sizeof ticket->tenant);
        memcpy(ticket->speaker, order->speaker, sizeof ticket->speaker);
        pthread_mutex_lock(&tickets->lock);
        ok = admit(tickets, ticket, err);
        pthread_mutex_unlock(&tickets->lock);
    }
    if (!ok) {
        free(copy);
        free(ticket);
    }
    return ok;
}

bool tickets_redeem(struct tickets *tickets, const char *id, struct ticket **out,
                    struct order *order, struct error *err)
{
    pthread_mutex_lock(&tickets->lock);
    expire(tickets);
    struct ticket *ticket = find(tickets, id);
    const bool ok = ticket && ticket->stage == ISSUED;
    if (ok) {
        *order = *ticket->order;
        *out = ticket;
        leave_stage(ticket);
        enter_stage(ticket, IN_CALL);
    }
    pthread_mutex_unlock(&tickets->lock);
    return ok || FAIL(err, ERROR_UNAUTHENTICATED, "the ticket is unknown, used or expired");
}

void ticket_dtmf(struct ticket *ticket, char key)
{
    pthread_mutex_lock(&ticket->tickets->lock);
    keys_add(&ticket->keys, key);
    notify(ticket);
    pthread_mutex_unlock(&ticket->tickets->lock);
}

void ticket_news(struct ticket *ticket, const struct result *news)
{
    pthread_mutex_lock(&ticket->tickets->lock);
    ticket->news = *news;
    ticket->has_news = true;
    notify(ticket);
    pthread_mutex_unlock(&ticket->tickets->lock);
}

static bool add_waiting(struct ticket *ticket, const struct store_grant *grant, const char *text,
                        size_t size, struct error *err)
{
    if (!ticket || strcmp(ticket->tenant, grant->tenant) != 0 || ticket->stage == CLOSED)
        return FAIL(err, ERROR_NOT_FOUND, "the ticket is unknown, or its call is over");
    if (!daemon_authorise(grant, ticket->roles, err) ||
        !dictation_allowed(ticket->free_speech, err) ||
        !transcript_check("", 0, ticket->transcribed + size, err))
        return false;
    if (ticket->tickets->waiting_text + size > MAX_WAITING_TEXT)
        return FAIL(err, ERROR_EXHAUSTED, "too many transcripts are waiting for audio");
    if (!buffer_append(&ticket->waiting.text, text, size))
        return FAIL_MEMORY(err);
    ticket->tickets->waiting_text += size;
    ticket->transcribed += size;
    return true;
}

bool tickets_add_transcript(struct tickets *tickets, const char *id,
                            const struct store_grant *grant, const char *text, struct error *err)
{
    const size_t size = strlen(text);
    if (!transcript_check(text, size, 0, err))
        return false;
    pthread_mutex_lock(&tickets->lock);
    const bool ok = add_waiting(find(tickets, id), grant, text, size, err);
    pthread_mutex_unlock(&tickets->lock);
    return ok;
}

struct transcript tickets_take_transcript(struct tickets *tickets, const char *id)
{
    pthread_mutex_lock(&tickets->lock);
    struct ticket *ticket = find(tickets, id);
    const struct transcript waiting = ticket ? take_waiting(ticket) : (struct transcript){0};
    pthread_mutex_unlock(&tickets->lock);
    return waiting;
}

void ticket_close(struct ticket *ticket, const struct result *result, const struct error *err)
{
    struct tickets *tickets = ticket->tickets;
    pthread_mutex_lock(&tickets->lock);
    settle(ticket, result, err);
    pthread_mutex_unlock(&tickets->lock);
}

/* ---- Watchers ---- */

static void tell(struct task *task)
{
    struct watcher *watcher = OWNER(task, struct watcher, task);
    const struct watcher told = {.observer = watcher->observer, .context = watcher->context};
    struct ticket news = {0};

    pthread_mutex_lock(&watcher->tickets->lock);
    struct ticket *ticket = watcher->ticket;
    watcher->posted = false;
    if (ticket) {
        news = *ticket;
        ticket->keys = (struct keys){0};
        ticket->has_news = false;
    }
    if (news.stage == CLOSED)
        discard(ticket);
    pthread_mutex_unlock(&watcher->tickets->lock);

    if (!ticket || news.stage == CLOSED)
        free(watcher);
    for (const char *key = news.keys.text; *key; key++)
        told.observer->dtmf(told.context, *key);
    if (news.has_news && told.observer->news)
        told.observer->news(told.context, &news.news);
    if (news.stage == CLOSED && news.error.code == ERROR_NONE)
        told.observer->done(told.context, &news.result, NULL);
    else if (news.stage == CLOSED)
        told.observer->done(told.context, NULL, &news.error);
}

static bool attach(struct watcher *watcher, const char *id, const struct store_grant *grant,
                   struct error *err)
{
    struct ticket *ticket = find(watcher->tickets, id);
    if (!ticket || strcmp(ticket->tenant, grant->tenant) != 0)
        return FAIL(err, ERROR_NOT_FOUND, "the ticket is unknown, or its result was handed out");
    if (!daemon_authorise(grant, ticket->roles, err))
        return false;
    if (ticket->watcher)
        return FAIL(err, ERROR_ABORTED, "another client is watching the ticket");
    ticket->watcher = watcher;
    watcher->ticket = ticket;
    notify(ticket);
    return true;
}

bool tickets_watch(struct watcher **out, struct tickets *tickets, const char *id,
                   const struct store_grant *grant, struct loop *loop,
                   const struct observer *observer, void *context, struct error *err)
{
    struct watcher *watcher = malloc(sizeof *watcher);
    if (!watcher)
        return FAIL_MEMORY(err);
    *watcher = (struct watcher){.task.run = tell,
                                .tickets = tickets,
                                .loop = loop,
                                .observer = observer,
                                .context = context};
    pthread_mutex_lock(&tickets->lock);
    const bool ok = attach(watcher, id, grant, err);
    pthread_mutex_unlock(&tickets->lock);
    if (ok)
        *out = watcher;
    else
        free(watcher);
    return ok;
}

void watcher_stop_waiting(struct watcher *watcher)
{
    pthread_mutex_lock(&watcher->tickets->lock);
    if (watcher->ticket->stage == ISSUED)
        settle(watcher->ticket, NULL,
               &(struct error){ERROR_PRECONDITION, "no audio joined the ticket"});
    pthread_mutex_unlock(&watcher->tickets->lock);
}

void watcher_cancel(struct watcher *watcher)
{
    if (!watcher)
        return;
    pthread_mutex_lock(&watcher->tickets->lock);
    watcher->ticket->watcher = NULL;
    watcher->ticket = NULL;
    const bool posted = watcher->posted; /* then tell() frees it */
    pthread_mutex_unlock(&watcher->tickets->lock);
    if (!posted)
        free(watcher);
}
