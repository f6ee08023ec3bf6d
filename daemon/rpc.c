#include "daemon/rpc.h"

#include "base/clock.h"
#include "daemon/bearers.h"
#include "daemon/chain.h"
#include "daemon/rpc_connection.h"
#include "store/tokens.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_REQUEST_BYTES = 512 << 20 };

const struct service rpc_services[] = {
    {"viv.v1.Verifier", verifier_methods},
    {"viv.v1.Verifier", enrolment_methods},
    {"viv.v1.Switches", switch_methods},
    {"viv.v1.Speakers", speaker_methods},
    {"viv.v1.Speakers", question_methods},
    {"viv.v1.Records", record_methods},
    {"viv.v1.Groups", group_methods},
    {"viv.v1.Operations", operation_methods},
    {"viv.v1.Operations", access_methods},
    {"viv.v1.Operations", status_methods},
    {"grpc.health.v1.Health", health_methods},
    {"grpc.reflection.v1.ServerReflection", reflection_methods},
    {"grpc.reflection.v1alpha.ServerReflection", reflection_methods},
    {0},
};

/* An RPC, with what its method has no need to see. */
struct exchange {
    struct rpc rpc;
    const struct method *method;
    struct grpc_stream *stream;    /* NULL once the call is over */
    struct connection *connection; /* gone by then, perhaps */
    struct resident resident;
    struct event *timer;
    int64_t deadline_ms; /* zero for none */
    char token[STORE_TOKEN_SIZE + 1];
    bool asked, busy;
    struct job job;
    struct grpc_message *request; /* of a method that takes one */
    size_t request_bytes;         /* its share of the daemon's */
    struct buffer reply;
    max_align_t state[];
};

static struct exchange *exchange_of(struct rpc *rpc)
{
    return OWNER(rpc, struct exchange, rpc);
}

static void drop_request(struct exchange *exchange)
{
    if (exchange->request)
        grpc_message_release(exchange->request);
    free(exchange->request);
    exchange->request = NULL;
}

/* A job that is out comes back here. */
static void forget(struct exchange *exchange)
{
    if (exchange->stream && --exchange->connection->calls == 0)
        link_rest(exchange->connection->link);
    exchange->stream = NULL;
    if (exchange->busy)
        return;
    if (exchange->method->release)
        exchange->method->release(&exchange->rpc);
    drop_request(exchange);
    if (exchange->rpc.pending)
        explicit_bzero(exchange->rpc.pending, sizeof *exchange->rpc.pending);
    free(exchange->rpc.pending);
    atomic_fetch_sub(&exchange->rpc.daemon->request_bytes, exchange->request_bytes);
    buffer_release(&exchange->reply);
    event_free(exchange->timer);
    loop_leave(&exchange->resident);
    free(exchange);
}

void rpc_finish(struct rpc *rpc, const struct error *status)
{
    struct exchange *exchange = exchange_of(rpc);
    if (status && (status->code == ERROR_INTERNAL || status->code == ERROR_CORRUPT))
        log_error("%s: %s", exchange->method->name, status->message);
    if (exchange->stream)
        grpc_finish(exchange->stream, status);
    forget(exchange);
}

void rpc_give_up(struct rpc *rpc)
{
    rpc_finish(rpc, &error_stopping);
}

void rpc_send(struct rpc *rpc, const ProtobufCMessage *message)
{
    grpc_send(exchange_of(rpc)->stream, message);
}

void rpc_pause(struct rpc *rpc, bool paused)
{
    grpc_pause(exchange_of(rpc)->stream, paused);
}

bool rpc_reply(struct rpc *rpc, const ProtobufCMessage *reply, struct error *err)
{
    return grpc_frame(&exchange_of(rpc)->reply, reply) || FAIL_MEMORY(err);
}

void rpc_concern(struct rpc *rpc, const char *speaker)
{
    exchange_of(rpc)->job.subject = store_subject(rpc->grant.tenant, speaker);
}

/* ---- Jobs ---- */

static void submit(struct exchange *exchange, struct job job)
{
    exchange->busy = true;
    exchange->job = job;
    rpc_pause(&exchange->rpc, true);
    loop_submit(exchange->rpc.loop, &exchange->job);
}

/* Takes a job back. False if that was the end of the call. */
static bool resume(struct exchange *exchange, const struct error *err)
{
    exchange->busy = false;
    if (err || !exchange->stream) {
        rpc_finish(&exchange->rpc, err);
        return false;
    }
    rpc_pause(&exchange->rpc, false);
    return true;
}

static void let_in(struct exchange *exchange)
{
    struct error err;
    if (!daemon_authorise(&exchange->rpc.grant, exchange->method->roles, &err)) {
        rpc_finish(&exchange->rpc, &err);
        return;
    }
    exchange->resident.actor = exchange->rpc.grant.actor;
    link_trust(exchange->connection->link);
    rpc_pause(&exchange->rpc, false);
}

static bool authenticate(struct job *job, struct error *err)
{
    struct exchange *exchange = OWNER(job, struct exchange, job);
    return bearers_authenticate(exchange->rpc.daemon, exchange->token, &exchange->rpc.grant, err);
}

static void on_authenticated(struct job *job, const struct error *err)
{
    struct exchange *exchange = OWNER(job, struct exchange, job);
    if (resume(exchange, err))
        let_in(exchange);
}

static void check_token(struct exchange *exchange)
{
    struct rpc *rpc = &exchange->rpc;
    struct error err;
    bool known = false;
    if (exchange->method->only_a_session &&
        !bearers_recall(rpc->daemon, exchange->token, &rpc->grant, &known, &err))
        rpc_finish(rpc, &err);
    else if (known)
        let_in(exchange);
    else
        submit(exchange,
               (struct job){.work = authenticate, .done = on_authenticated, .lane = LANE_CALLS});
}

static bool run_work(struct job *job, struct error *err)
{
    struct exchange *exchange = OWNER(job, struct exchange, job);
    const struct method *method = exchange->method;
    struct rpc *rpc = &exchange->rpc;
    struct store_tx *tx = NULL;
    const bool ok = !method->read || (store_read_begin(&tx, rpc->daemon->crew.store, err) &&
                                      method->read(rpc, tx, err));
    store_read_end(tx);
    return ok && (!method->work || method->work(rpc, err));
}

static bool run_commit(struct job *job, struct store_tx *tx, struct error *err)
{
    struct exchange *exchange = OWNER(job, struct exchange, job);
    /* The token may have been revoked since the request's headers came. */
    return store_check_grant(tx, &exchange->rpc.grant, err) &&
           exchange->method->commit(&exchange->rpc, tx, err);
}

static void proceed(struct exchange *exchange)
{
    static const uint8_t empty[GRPC_PREFIX_SIZE];
    const struct buffer *reply = &exchange->reply;
    if (!exchange->method->proceed) {
        grpc_send_framed(exchange->stream, reply->size ? reply->data : empty,
                         reply->size ? reply->size : sizeof empty);
        rpc_finish(&exchange->rpc, NULL);
        return;
    }
    struct grpc_message *request = exchange->request; /* the step may free the exchange */
    exchange->request = NULL;
    struct error err;
    if (!exchange->method->proceed(&exchange->rpc, &err))
        rpc_finish(&exchange->rpc, &err);
    grpc_message_release(request);
    free(request);
}

static void on_worked(struct job *job, const struct error *err)
{
    struct exchange *exchange = OWNER(job, struct exchange, job);
    if (resume(exchange, err))
        proceed(exchange);
}

static void serve(struct exchange *exchange)
{
    const struct method *method = exchange->method;
    if (method->read || method->work || method->commit)
        submit(exchange, (struct job){.work = run_work,
                                      .commit = method->commit ? run_commit : NULL,
                                      .done = on_worked,
                                      .lane = method->lane});
    else
        proceed(exchange);
}

static bool redeem(struct job *job, struct store_tx *tx, struct error *err)
{
    struct exchange *exchange = OWNER(job, struct exchange, job);
    struct rpc *rpc = &exchange->rpc;
    return ((rpc->pending = malloc(sizeof *rpc->pending)) || FAIL_MEMORY(err)) &&
           chain_redeem(rpc->pending, &rpc->grant, exchange->method->step(rpc->request), tx, err);
}

static void on_redeemed(struct job *job, const struct error *err)
{
    struct exchange *exchange = OWNER(job, struct exchange, job);
    if (resume(exchange, err))
        serve(exchange);
}

/* ---- Streams ---- */

static bool take_only_request(struct exchange *exchange, const uint8_t *data, size_t size,
                              struct error *err)
{
    const struct method *method = exchange->method;
    exchange->request_bytes = method->has_audio ? size : 0;
    if (method->has_audio &&
        atomic_fetch_add(&exchange->rpc.daemon->request_bytes, size) > MAX_REQUEST_BYTES)
        return FAIL(err, ERROR_EXHAUSTED, "too many recordings are waiting for a worker");
    if (!(exchange->request = malloc(sizeof *exchange->request)))
        return FAIL_MEMORY(err);
    if (!grpc_unpack(exchange->request, method->request, data, size, err))
        return false;
    exchange->rpc.request = exchange->request->message;
    const char *step = method->step ? method->step(exchange->rpc.request) : "";
    /* A refusal leaves the step unused, so that the client can try again. */
    if (*step && !daemon_has_room(exchange->rpc.daemon, err))
        return false;
    if (*step)
        submit(exchange, (struct job){.commit = redeem,
                                      .done = on_redeemed,
                                      .subject = store_subject(exchange->rpc.grant.tenant, step)});
    else
        serve(exchange);
    return true;
}

static bool take_streamed_request(struct exchange *exchange, const uint8_t *data, size_t size,
                                  struct error *err)
{
    struct grpc_message request;
    bool ok = grpc_unpack(&request, exchange->method->request, data, size, err);
    exchange->rpc.request = request.message;
    ok = ok && exchange->method->message(&exchange->rpc, err);
    grpc_message_release(&request);
    return ok;
}

void exchange_message(void *owner, const uint8_t *data, size_t size)
{
    struct exchange *exchange = owner;
    const bool first = !exchange->asked;
    exchange->asked = true;
    if (first && exchange->deadline_ms)
        timer_set(exchange->timer, exchange->deadline_ms - clock_monotonic_ms());
    else if (first)
        event_del(exchange->timer);

    struct error err;
    bool ok;
    if (exchange->method->message && !(first && exchange->method->proceed))
        ok = take_streamed_request(exchange, data, size, &err);
    else if (first)
        ok = take_only_request(exchange, data, size, &err);
    else
        ok = FAIL(&err, ERROR_INVALID, "%s takes one request", exchange->method->name);
    if (!ok)
        rpc_finish(&exchange->rpc, &err);
}

void exchange_end(void *owner)
{
    struct exchange *exchange = owner;
    if (!exchange->asked)
        rpc_finish(&exchange->rpc, &(struct error){ERROR_INVALID, "the call has no request"});
    else if (exchange->method->end)
        exchange->method->end(&exchange->rpc);
}

void exchange_lost(void *owner)
{
    forget(owner);
}

static void on_timeout(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct exchange *exchange = context;
    struct error err;
    error_set(&err, ERROR_DEADLINE, "the deadline passed%s",
              exchange->asked ? "" : " before a whole request came");
    rpc_finish(&exchange->rpc, &err);
}

static void on_stop(struct resident *resident, enum stop_stage stage)
{
    struct exchange *exchange = OWNER(resident, struct exchange, resident);
    if (stage == STOP_REVOKED)
        rpc_finish(&exchange->rpc, &error_revoked);
    else if (stage == STOP_NOW || (exchange->method->drain && exchange->busy))
        rpc_give_up(&exchange->rpc);
    else if (exchange->method->drain)
        exchange->method->drain(&exchange->rpc);
}

static const struct method *find_method(const char *path)
{
    for (const struct service *service = rpc_services; service->name; service++) {
        const size_t size = strlen(service->name);
        if (*path != '/' || strncmp(path + 1, service->name, size) != 0 || path[1 + size] != '/')
            continue;
        for (const struct method *method = service->methods; method->name; method++)
            if (!strcmp(path + size + 2, method->name))
                return method;
    }
    return NULL;
}

static bool open_exchange(struct connection *connection, struct grpc_stream *stream,
                          const struct grpc_headers *headers, struct error *err)
{
    static const char scheme[] = "Bearer ";
    const struct method *method = find_method(headers->path);
    if (!method)
        return FAIL(err, ERROR_UNIMPLEMENTED, "there is no method %s", headers->path);
    if (loop_is_stopping(connection->loop))
        return FAIL(err, error_stopping.code, "%s", error_stopping.message);
    if (method->roles && strncasecmp(headers->authorization, scheme, strlen(scheme)) != 0)
        return FAIL(err, ERROR_UNAUTHENTICATED, "send the metadata authorization: Bearer TOKEN");
    struct exchange *exchange = calloc(1, sizeof *exchange + method->state_size);
    if (!exchange ||
        !(exchange->timer = evtimer_new(loop_base(connection->loop), on_timeout, exchange))) {
        free(exchange);
        return FAIL_MEMORY(err);
    }
    exchange->rpc = (struct rpc){connection->daemon, connection->loop, .state = exchange->state};
    exchange->method = method;
    exchange->stream = stream;
    exchange->connection = connection;
    if (connection->calls++ == 0)
        link_establish(connection->link);
    exchange->resident.stop = on_stop;
    loop_enter(connection->loop, &exchange->resident);
    grpc_adopt(stream, exchange, method->has_audio ? RPC_MAX_AUDIO_MESSAGE : RPC_MAX_MESSAGE);

    const int64_t timeout = headers->timeout_ms;
    exchange->deadline_ms = timeout < 0 ? 0 : clock_monotonic_ms() + timeout;
    const int64_t first_ms = 3LL * connection->daemon->config->handshake_ms; /* it may be large */
    timer_set(exchange->timer, timeout < 0 || timeout > first_ms ? first_ms : timeout);
    if (method->roles) {
        memcpy(exchange->token, headers->authorization + strlen(scheme), STORE_TOKEN_SIZE);
        check_token(exchange);
    } else {
        grpc_pause(stream, false);
    }
    return true;
}

void exchange_open(void *connection, struct grpc_stream *stream, const struct grpc_headers *headers)
{
    struct error err;
    if (!open_exchange(connection, stream, headers, &err))
        grpc_finish(stream, &err);
}
