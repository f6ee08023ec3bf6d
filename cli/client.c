#include "cli/client.h"

#include "base/clock.h"
#include "channels/grpc_wire.h"
#include "cli/endpoint.h"

#include <errno.h>
#include <event2/http.h>
#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_MESSAGE_BYTES = 4 << 20,
    BATCH_BYTES = 64 << 10, /* of one read or write */
    SILENCE_MS = 60000,     /* from the daemon, before giving up */
    PATIENCE_MS = 30000,    /* with a full daemon */
    RETRY_MS = 50,
    NO_STATUS = -1,
};

struct client {
    struct endpoint endpoint;
    struct conduit conduit;
    bool answered;
    nghttp2_session *session;
    struct buffer unsent;
    struct request *last_call;
};

struct request {
    struct client *client;
    const char *method;
    enum request_kind kind;
    int32_t stream; /* zero when closed */
    struct buffer out, in;
    size_t sent;
    int status;
    struct error cause; /* from grpc-message */
    void (*news)(void *context);
    void *context;
    bool unpacked;
    struct grpc_message reply;
};

static void announce(const struct request *request)
{
    if (request && request->news)
        request->news(request->context);
}

static ssize_t on_body_wanted(nghttp2_session *session, int32_t stream, uint8_t *to, size_t room,
                              uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)source, (void)context;
    struct request *request = nghttp2_session_get_stream_user_data(session, stream);
    if (!request)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const size_t left = request->out.size - request->sent, size = left < room ? left : room;
    if (!left && request->kind == REQUEST_HELD)
        return NGHTTP2_ERR_DEFERRED;
    memcpy(to, request->out.data + request->sent, size);
    request->sent += size;
    if (size == left && request->kind != REQUEST_HELD)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *context)
{
    (void)name_size, (void)value_size, (void)flags, (void)context; /* both end with a NUL */
    struct request *request = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (request && !strcmp((const char *)name, "grpc-status")) {
        const unsigned long status = strtoul((const char *)value, NULL, 10);
        request->status = status <= ERROR_UNAUTHENTICATED ? (int)status : ERROR_INTERNAL;
    } else if (request && !strcmp((const char *)name, "grpc-message")) {
        char *text = evhttp_uridecode((const char *)value, false, NULL);
        error_set(&request->cause, ERROR_NONE, "%s", text ? text : "");
        free(text);
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *data,
                   size_t size, void *context)
{
    (void)flags, (void)context;
    struct request *request = nghttp2_session_get_stream_user_data(session, stream);
    if (request &&
        (request->in.size > MAX_MESSAGE_BYTES || !buffer_append(&request->in, data, size)))
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    announce(request);
    return 0;
}

/* A daemon ends the stream of a call that it refuses, but through a proxy that is left to us. */
static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)context;
    const int32_t stream = frame->hd.stream_id;
    const struct request *request = nghttp2_session_get_stream_user_data(session, stream);
    if (request && frame->hd.type == NGHTTP2_HEADERS && request->status > 0 &&
        nghttp2_session_get_stream_local_close(session, stream) == 0)
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *context)
{
    (void)code, (void)context;
    struct request *request = nghttp2_session_get_stream_user_data(session, stream);
    if (request)
        request->stream = 0;
    announce(request);
    return 0;
}

static bool start_session(struct client *client, struct error *err)
{
    nghttp2_session_callbacks *callbacks = NULL;
    if (nghttp2_session_callbacks_new(&callbacks))
        return FAIL_MEMORY(err);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    const nghttp2_settings_entry no_push = {NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
    const bool ok = !nghttp2_session_client_new(&client->session, callbacks, client) &&
                    !nghttp2_submit_settings(client->session, NGHTTP2_FLAG_NONE, &no_push, 1);
    nghttp2_session_callbacks_del(callbacks);
    return ok || FAIL_MEMORY(err);
}

bool client_open(struct client **out, const struct cli *cli, struct error *err)
{
    struct client *client = calloc(1, sizeof *client);
    if (!client)
        return FAIL_MEMORY(err);
    client->conduit.fd = -1;
    if (!endpoint_find(&client->endpoint, cli, err) ||
        !endpoint_connect(&client->conduit, &client->endpoint, cli, err) ||
        !start_session(client, err)) {
        client_free(client);
        return false;
    }
    *out = client;
    return true;
}

void client_free(struct client *client)
{
    if (!client)
        return;
    request_free(client->last_call);
    nghttp2_session_del(client->session);
    buffer_release(&client->unsent);
    conduit_close(&client->conduit);
    free(client);
}

void client_use_token(struct client *client, const char *token)
{
    snprintf(client->endpoint.token, sizeof client->endpoint.token, "%s", token);
}

static bool lost(const struct client *client, const char *cause, struct error *err)
{
    return FAIL(err, ERROR_UNAVAILABLE, "no answer from the daemon at %s: %s",
                client->endpoint.address, cause);
}

static bool cut_off(const struct client *client, struct error *err)
{
    const char *hint =
        client->conduit.tls ? "does it want --tls-certificate?" : "does it want --tls?";
    char cause[sizeof err->message];
    snprintf(cause, sizeof cause, client->answered ? "%s" : "%s (%s)", client->conduit.cause, hint);
    return lost(client, cause, err);
}

static bool gather_frames(struct client *client, struct error *err)
{
    while (client->unsent.size < BATCH_BYTES) {
        const uint8_t *data = NULL;
        const ssize_t size = nghttp2_session_mem_send(client->session, &data);
        if (size <= 0)
            return !size || lost(client, nghttp2_strerror((int)size), err);
        if (!buffer_append(&client->unsent, data, (size_t)size))
            return FAIL_MEMORY(err);
    }
    return true;
}

static bool read_socket(struct client *client, struct error *err)
{
    uint8_t data[BATCH_BYTES];
    const ssize_t size = conduit_read(&client->conduit, data, sizeof data);
    if (size == CONDUIT_GONE)
        return cut_off(client, err);
    client->answered |= size > 0;
    if (nghttp2_session_mem_recv(client->session, data, (size_t)size) < 0)
        return lost(client, "what answers there does not speak gRPC", err);
    return true;
}

static bool write_socket(struct client *client, struct error *err)
{
    const ssize_t size = conduit_write(&client->conduit, client->unsent.data, client->unsent.size);
    if (size == CONDUIT_GONE)
        return cut_off(client, err);
    buffer_consume(&client->unsent, (size_t)size);
    return true;
}

static bool exchange(bool *idle, struct client *client, int timeout_ms, struct error *err)
{
    if (!nghttp2_session_want_read(client->session))
        return lost(client, "what answers there does not speak gRPC", err);
    struct pollfd wait = {client->conduit.fd, client->unsent.size ? POLLIN | POLLOUT : POLLIN, 0};
    const int ready = poll(&wait, 1, timeout_ms);
    *idle = !ready;
    if (ready <= 0)
        return !ready || errno == EINTR || lost(client, strerror(errno), err);
    return (wait.revents == POLLOUT || read_socket(client, err)) &&
           (!(wait.revents & POLLOUT) || write_socket(client, err));
}

bool client_move(struct client *client, int timeout_ms, struct error *err)
{
    return gather_frames(client, err) && exchange(&(bool){0}, client, timeout_ms, err);
}

int client_socket(const struct client *client)
{
    return client->conduit.fd;
}

/* Moves some bytes either way, unless `request` has ended. */
static bool pump(const struct request *request, struct error *err)
{
    struct client *client = request->client;
    bool idle = false;
    return gather_frames(client, err) &&
           (!request->stream || exchange(&idle, client, SILENCE_MS, err)) &&
           (!idle || lost(client, strerror(ETIMEDOUT), err));
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static bool submit(struct request *request, struct error *err)
{
    const struct client *client = request->client;
    char path[128], bearer[sizeof "Bearer " + sizeof client->endpoint.token];
    snprintf(path, sizeof path, "/viv.v1.%s", request->method);
    snprintf(bearer, sizeof bearer, "Bearer %s", client->endpoint.token);
    const nghttp2_nv headers[] = {
        header(":method", "POST"),
        header(":scheme", client->conduit.tls ? "https" : "http"),
        header(":path", path),
        header(":authority", client->endpoint.address),
        header("content-type", "application/grpc"),
        header("te", "trailers"),
        header("authorization", bearer),
    };
    const nghttp2_data_provider body = {.read_callback = on_body_wanted};
    const int32_t stream =
        nghttp2_submit_request(client->session, NULL, headers, COUNT(headers), &body, request);
    if (stream < 0)
        return lost(client, nghttp2_strerror(stream), err);
    request->stream = stream;
    request->sent = request->in.size = 0;
    request->status = NO_STATUS;
    error_set(&request->cause, ERROR_NONE, "the daemon refused %s", request->method);
    return true;
}

bool request_start(struct request **out, struct client *client, const char *method,
                   const ProtobufCMessage *message, enum request_kind kind, struct error *err)
{
    struct request *request = calloc(1, sizeof *request);
    *out = request;
    if (!request || !grpc_frame(&request->out, message))
        return FAIL_MEMORY(err);
    request->client = client;
    request->method = method;
    request->kind = kind;
    if (request->out.size > GRPC_PREFIX_SIZE + MAX_MESSAGE_BYTES)
        return FAIL(err, ERROR_INVALID, "the audio is over the 4 MiB of one request: trim it");
    return submit(request, err);
}

static bool wait_for_status(struct request *request, struct error *err)
{
    while (request->stream)
        if (!pump(request, err))
            return false;
    if (request->status == NO_STATUS)
        return lost(request->client, "the call was cut off", err);
    return !request->status ||
           FAIL(err, (enum error_code)request->status, "%s", request->cause.message);
}

bool request_end(struct request *request, struct error *err)
{
    if (request->kind == REQUEST_HELD) {
        request->kind = REQUEST_UNARY;
        nghttp2_session_resume_data(request->client->session, request->stream);
    }
    const int64_t deadline = clock_monotonic_ms() + PATIENCE_MS;
    while (!wait_for_status(request, err)) {
        if (request->kind != REQUEST_PATIENT || err->code != ERROR_EXHAUSTED ||
            clock_monotonic_ms() > deadline)
            return false;
        poll(NULL, 0, RETRY_MS);
        if (!submit(request, err))
            return false;
    }
    return true;
}

static bool has_message(const struct buffer *in, size_t *size)
{
    if (in->size < GRPC_PREFIX_SIZE)
        return false;
    *size = 0;
    for (int i = 1; i < GRPC_PREFIX_SIZE; i++)
        *size = *size << 8 | in->data[i];
    return in->size - GRPC_PREFIX_SIZE >= *size;
}

static bool take_message(const void **reply, struct request *request,
                         const ProtobufCMessageDescriptor *type, struct error *err)
{
    size_t size = 0;
    if (!has_message(&request->in, &size))
        return FAIL(err, ERROR_INTERNAL, "the daemon ended %s with no reply", request->method);
    if (request->unpacked)
        grpc_message_release(&request->reply);
    request->unpacked = true;
    if (!grpc_unpack(&request->reply, type, request->in.data + GRPC_PREFIX_SIZE, size, err))
        return FAIL_WITHIN(err, "the daemon's reply");
    buffer_consume(&request->in, GRPC_PREFIX_SIZE + size);
    *reply = request->reply.message;
    return true;
}

bool request_reply(const void **reply, struct request *request,
                   const ProtobufCMessageDescriptor *type, struct error *err)
{
    size_t size = 0;
    while (request->kind == REQUEST_HELD && request->stream && !has_message(&request->in, &size))
        if (!pump(request, err))
            return false;
    if ((request->kind != REQUEST_HELD || !request->stream) && !request_end(request, err))
        return false;
    return take_message(reply, request, type, err);
}

void request_watch(struct request *request, void (*news)(void *context), void *context)
{
    request->news = news;
    request->context = context;
}

bool request_send(struct request *request, struct bytes framed)
{
    buffer_consume(&request->out, request->sent);
    request->sent = 0;
    nghttp2_session_resume_data(request->client->session, request->stream);
    return buffer_append(&request->out, framed.data, framed.size);
}

bool request_is_spent(const struct request *request)
{
    return !request->stream && !has_message(&request->in, &(size_t){0});
}

bool request_next(const void **reply, struct request *request,
                  const ProtobufCMessageDescriptor *type, struct error *err)
{
    *reply = NULL;
    if (has_message(&request->in, &(size_t){0}))
        return take_message(reply, request, type, err);
    return request->stream ||
           (wait_for_status(request, err) && take_message(reply, request, type, err));
}

void request_free(struct request *request)
{
    if (!request)
        return;
    if (request->stream) {
        nghttp2_session *session = request->client->session;
        nghttp2_session_set_stream_user_data(session, request->stream, NULL);
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, request->stream, NGHTTP2_CANCEL);
    }
    if (request->unpacked)
        grpc_message_release(&request->reply);
    buffer_release(&request->out);
    buffer_release(&request->in);
    free(request);
}

bool client_call(const void **reply, struct client *client, const char *method,
                 const ProtobufCMessage *message, const ProtobufCMessageDescriptor *type,
                 struct error *err)
{
    struct request *earlier = client->last_call; /* `message` may point into its reply */
    const bool ok = request_start(&client->last_call, client, method, message, REQUEST_UNARY, err);
    request_free(earlier);
    return ok && request_reply(reply, client->last_call, type, err);
}
