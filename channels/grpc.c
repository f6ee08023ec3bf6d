#include "channels/grpc.h"

#include "channels/grpc_wire.h"
#include <config.h>

#include <arpa/inet.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    /* The connection's credit always returns at once: only streams' own windows hold clients up. */
    CONNECTION_WINDOW = 16 << 20,
    MAX_CONNECTION_INPUT = 128 << 20, /* bytes of undelivered messages */
    MAX_STREAM_OUTPUT = 16 << 10,     /* unread replies past which requests wait */
    STREAM_WEIGHT = 2 << 10,          /* bytes: with nghttp2's part and the owner's */
    FRAME_WEIGHT = 256,
};

struct grpc_stream {
    struct grpc *grpc;
    void *owner; /* NULL once finished */
    int32_t id;
    LIST_ENTRY(grpc_stream) all;
    TAILQ_ENTRY(grpc_stream) turn;
    struct buffer input, output;
    size_t max_message;
    size_t owed; /* bytes received and not yet credited */
    bool waiting, paused, input_ended, end_told, responding, finished, proxied;
    struct error status;
};

struct grpc {
    nghttp2_session *session;
    const struct grpc_handler *handler;
    void *context;
    LIST_HEAD(, grpc_stream) streams;
    TAILQ_HEAD(, grpc_stream) waiting; /* for delivery */
    size_t input_size, output_size, stream_count;
    /* Header blocks never interleave, so one set serves every stream. */
    struct grpc_headers headers;
    bool is_post, is_grpc, bad_timeout, proxied;
};

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static void wake(struct grpc_stream *stream)
{
    stream->grpc->handler->wake(stream->grpc->context);
}

static void queue_delivery(struct grpc_stream *stream)
{
    if (stream->waiting)
        return;
    stream->waiting = true;
    TAILQ_INSERT_TAIL(&stream->grpc->waiting, stream, turn);
    wake(stream);
}

static void reset(struct grpc_stream *stream, uint32_t code)
{
    nghttp2_submit_rst_stream(stream->grpc->session, NGHTTP2_FLAG_NONE, stream->id, code);
}

static void drop_input(struct grpc_stream *stream, size_t size)
{
    stream->grpc->input_size -= size;
    buffer_consume(&stream->input, size);
}

/* ---- Replies ---- */

/* As trailers after a reply, or as the only headers of a call that had none. */
static void submit_status(struct grpc_stream *stream)
{
    char code[12], retry[12], message[3 * sizeof stream->status.message];
    snprintf(code, sizeof code, "%d", (int)stream->status.code);
    grpc_escape(message, stream->status.message);
    const unsigned retry_ms = error_retry_ms(&stream->status);
    snprintf(retry, sizeof retry, "%u", retry_ms);
    const nghttp2_nv all[] = {header(":status", "200"), header("content-type", "application/grpc"),
                              header("grpc-status", code), header("grpc-message", message),
                              header("grpc-retry-pushback-ms", retry)};
    const size_t count = COUNT(all) - !*message - !retry_ms;
    nghttp2_session *session = stream->grpc->session;
    if (stream->responding ? nghttp2_submit_trailer(session, stream->id, all + 2, count - 2)
                           : nghttp2_submit_response(session, stream->id, all, count, NULL))
        reset(stream, NGHTTP2_INTERNAL_ERROR);
}

static ssize_t read_output(nghttp2_session *session, int32_t id, uint8_t *out, size_t room,
                           uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)session, (void)id, (void)context;
    struct grpc_stream *stream = source->ptr;
    const size_t size = stream->output.size < room ? stream->output.size : room;
    if (size == 0 && !stream->finished)
        return NGHTTP2_ERR_DEFERRED;
    if (stream->output.size > MAX_STREAM_OUTPUT)
        queue_delivery(stream);
    if (size > 0)
        memcpy(out, stream->output.data, size);
    buffer_consume(&stream->output, size);
    stream->grpc->output_size -= size;
    if (stream->finished && stream->output.size == 0) {
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        submit_status(stream);
    }
    return (ssize_t)size;
}

static void offer_output(struct grpc_stream *stream, bool queued)
{
    const nghttp2_nv headers[] = {header(":status", "200"),
                                  header("content-type", "application/grpc")};
    const nghttp2_data_provider body = {.source.ptr = stream, .read_callback = read_output};
    nghttp2_session *session = stream->grpc->session;
    if (!queued)
        reset(stream, NGHTTP2_INTERNAL_ERROR);
    if (stream->responding)
        nghttp2_session_resume_data(session, stream->id);
    else if (nghttp2_submit_response(session, stream->id, headers, COUNT(headers), &body))
        reset(stream, NGHTTP2_INTERNAL_ERROR);
    stream->responding = true;
    wake(stream);
}

void grpc_send(struct grpc_stream *stream, const ProtobufCMessage *message)
{
    const size_t before = stream->output.size;
    offer_output(stream, grpc_frame(&stream->output, message));
    stream->grpc->output_size += stream->output.size - before;
}

void grpc_send_framed(struct grpc_stream *stream, const uint8_t *data, size_t size)
{
    const size_t before = stream->output.size;
    offer_output(stream, buffer_append(&stream->output, data, size));
    stream->grpc->output_size += stream->output.size - before;
}

void grpc_finish(struct grpc_stream *stream, const struct error *status)
{
    stream->owner = NULL;
    stream->finished = true;
    if (status)
        stream->status = *status;
    if (stream->responding)
        nghttp2_session_resume_data(stream->grpc->session, stream->id);
    else
        submit_status(stream);
    wake(stream);
}

/* ---- Requests ---- */

static void refuse(struct grpc_stream *stream, const struct error *err)
{
    void *owner = stream->owner;
    grpc_finish(stream, err);
    if (owner)
        stream->grpc->handler->lost(owner);
}

static bool is_listening(const struct grpc_stream *stream)
{
    return stream->owner && !stream->paused && stream->output.size <= MAX_STREAM_OUTPUT;
}

/* Delivers the whole messages at the start of the input, and counts their bytes in `used`. */
static bool deliver_messages(struct grpc_stream *stream, size_t *used, struct error *err)
{
    while (is_listening(stream) && stream->input.size - *used >= GRPC_PREFIX_SIZE) {
        const uint8_t *prefix = stream->input.data + *used;
        uint32_t size;
        memcpy(&size, prefix + 1, sizeof size);
        size = ntohl(size);
        if (prefix[0] != 0)
            return FAIL(err, ERROR_UNIMPLEMENTED, "compressed messages are not supported");
        if (size > stream->max_message)
            return FAIL(err, ERROR_EXHAUSTED, "a message of %u bytes is over the limit of %zu",
                        size, stream->max_message);
        if (stream->input.size - *used - GRPC_PREFIX_SIZE < size)
            break;
        *used += GRPC_PREFIX_SIZE + size;
        stream->grpc->handler->message(stream->owner, prefix + GRPC_PREFIX_SIZE, size);
    }
    return true;
}

static bool deliver(struct grpc_stream *stream, struct error *err)
{
    size_t used = 0;
    if (!deliver_messages(stream, &used, err))
        return false;
    drop_input(stream, stream->finished ? stream->input.size : used);
    if (stream->finished)
        buffer_release(&stream->input);
    if (!is_listening(stream))
        return true;

    /* Part of a message earns credit too, or one larger than the window would never arrive. */
    nghttp2_session_consume_stream(stream->grpc->session, stream->id, stream->owed);
    stream->owed = 0;
    if (stream->input_ended && !stream->end_told) {
        if (stream->input.size > 0)
            return FAIL(err, ERROR_INVALID, "the request ends in the middle of a message");
        stream->end_told = true;
        stream->grpc->handler->end(stream->owner);
    }
    return true;
}

static void deliver_all(struct grpc *grpc)
{
    for (struct grpc_stream *stream; (stream = TAILQ_FIRST(&grpc->waiting));) {
        TAILQ_REMOVE(&grpc->waiting, stream, turn);
        stream->waiting = false;
        struct error err;
        if (!deliver(stream, &err))
            refuse(stream, &err);
    }
}

void grpc_adopt(struct grpc_stream *stream, void *owner, size_t max_message)
{
    stream->owner = owner;
    stream->max_message = max_message;
}

void grpc_pause(struct grpc_stream *stream, bool paused)
{
    if (stream->paused && !paused)
        queue_delivery(stream);
    stream->paused = paused;
}

static void stream_free(struct grpc_stream *stream)
{
    struct grpc *grpc = stream->grpc;
    if (stream->owner)
        grpc->handler->lost(stream->owner);
    if (stream->waiting)
        TAILQ_REMOVE(&grpc->waiting, stream, turn);
    LIST_REMOVE(stream, all);
    grpc->input_size -= stream->input.size;
    grpc->output_size -= stream->output.size;
    grpc->stream_count--;
    buffer_release(&stream->input);
    buffer_release(&stream->output);
    free(stream);
}

static void open_stream(struct grpc *grpc, int32_t id)
{
    if (!grpc->is_post || !grpc->is_grpc) {
        /* Not a gRPC client, so it would take a 200 for success. */
        const nghttp2_nv status = header(":status", grpc->is_post ? "415" : "405");
        nghttp2_submit_response(grpc->session, id, &status, 1, NULL);
        return;
    }
    struct grpc_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        nghttp2_submit_rst_stream(grpc->session, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
        return;
    }
    stream->grpc = grpc;
    stream->id = id;
    stream->paused = true;
    stream->proxied = grpc->proxied;
    LIST_INSERT_HEAD(&grpc->streams, stream, all);
    grpc->stream_count++;
    nghttp2_session_set_stream_user_data(grpc->session, id, stream);
    if (grpc->bad_timeout)
        grpc_finish(stream, &(struct error){ERROR_INVALID, "grpc-timeout is malformed"});
    else
        grpc->handler->open(grpc->context, stream, &grpc->headers);
}

/* ---- nghttp2's callbacks ---- */

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)session, (void)frame;
    struct grpc *grpc = context;
    grpc->headers = (struct grpc_headers){.timeout_ms = -1};
    grpc->is_post = grpc->is_grpc = grpc->bad_timeout = grpc->proxied = false;
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *raw_name,
                     size_t name_size, const uint8_t *raw_value, size_t value_size, uint8_t flags,
                     void *context)
{
    (void)session, (void)frame, (void)name_size, (void)value_size, (void)flags;
    struct grpc *grpc = context;
    struct grpc_headers *headers = &grpc->headers;
    const char *name = (const char *)raw_name, *value = (const char *)raw_value;
    if (!strcmp(name, ":path"))
        snprintf(headers->path, sizeof headers->path, "%s", value);
    else if (!strcmp(name, "authorization"))
        snprintf(headers->authorization, sizeof headers->authorization, "%s", value);
    else if (!strcmp(name, ":method"))
        grpc->is_post = !strcmp(value, "POST");
    else if (!strcmp(name, "content-type"))
        grpc->is_grpc =
            !strcmp(value, "application/grpc") || !strcmp(value, "application/grpc+proto");
    else if (!strcmp(name, "via"))
        grpc->proxied = true;
    else if (!strcmp(name, "grpc-timeout"))
        grpc->bad_timeout = !grpc_parse_timeout(&headers->timeout_ms, value);
    return 0;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct grpc *grpc = context;
    const int32_t id = frame->hd.stream_id;
    if (frame->hd.type == NGHTTP2_SETTINGS)
        grpc->handler->ready(grpc->context);
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST)
        open_stream(grpc, id);
    struct grpc_stream *stream =
        ends_stream(frame) ? nghttp2_session_get_stream_user_data(session, id) : NULL;
    if (stream) {
        stream->input_ended = true;
        queue_delivery(stream);
    }
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context)
{
    (void)flags;
    struct grpc *grpc = context;
    struct grpc_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    nghttp2_session_consume_connection(session, size);
    if (stream && stream->finished && stream->proxied)
        nghttp2_session_consume_stream(session, id, size);
    if (!stream || stream->finished)
        return 0;
    stream->owed += size;
    if (grpc->input_size + size > MAX_CONNECTION_INPUT ||
        !buffer_append(&stream->input, data, size)) {
        refuse(stream, &(struct error){ERROR_EXHAUSTED, "too many large requests at once"});
        return 0;
    }
    grpc->input_size += size;
    queue_delivery(stream);
    return 0;
}

/* An answer that comes before the client has finished also tells it to stop sending. But HAProxy
 * would turn that into a cancellation, which hides the answer. So a proxy's client is left to end
 * the stream itself, and what it sends meanwhile is dropped. */
static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)context;
    const int32_t id = frame->hd.stream_id;
    if (!ends_stream(frame) || nghttp2_session_get_stream_remote_close(session, id) != 0)
        return 0;
    const struct grpc_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (stream && stream->proxied)
        nghttp2_session_consume_stream(session, id, stream->owed);
    else
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_close(nghttp2_session *session, int32_t id, uint32_t code, void *context)
{
    (void)code, (void)context;
    struct grpc_stream *stream = nghttp2_session_get_stream_user_data(session, id);
    if (stream)
        stream_free(stream);
    return 0;
}

/* ---- The connection ---- */

static bool start_session(struct grpc *grpc)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    bool ok = !nghttp2_session_callbacks_new(&callbacks) && !nghttp2_option_new(&options);
    if (ok) {
        nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
        nghttp2_option_set_no_auto_window_update(options, 1);
        nghttp2_option_set_no_closed_streams(options, 1);
#ifdef HAVE_NGHTTP2_OPTION_SET_STREAM_RESET_RATE_LIMIT
        /* Each hang-up is a reset, and the default of 33 a second would cut off a busy gateway. */
        nghttp2_option_set_stream_reset_rate_limit(options, 2ULL * GRPC_MAX_STREAMS,
                                                   GRPC_MAX_STREAMS);
#endif
        ok = !nghttp2_session_server_new2(&grpc->session, callbacks, grpc, options);
    }
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);

    /* Not NO_RFC7540_PRIORITIES: with it, nghttp2 1.52 frees a frame twice if memory runs out. */
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, GRPC_MAX_STREAMS},
    };
    return ok && !nghttp2_submit_settings(grpc->session, 0, settings, COUNT(settings)) &&
           !nghttp2_session_set_local_window_size(grpc->session, 0, 0, CONNECTION_WINDOW);
}

bool grpc_new(struct grpc **out, const struct grpc_handler *handler, void *context,
              struct error *err)
{
    struct grpc *grpc = calloc(1, sizeof *grpc);
    if (!grpc)
        return FAIL_MEMORY(err);
    grpc->handler = handler;
    grpc->context = context;
    TAILQ_INIT(&grpc->waiting);
    if (!start_session(grpc)) {
        grpc_free(grpc);
        return FAIL_MEMORY(err);
    }
    *out = grpc;
    return true;
}

void grpc_free(struct grpc *grpc)
{
    if (!grpc)
        return;
    for (struct grpc_stream *stream = LIST_FIRST(&grpc->streams), *next; stream; stream = next) {
        next = LIST_NEXT(stream, all);
        stream_free(stream);
    }
    nghttp2_session_del(grpc->session);
    free(grpc);
}

bool grpc_receive(struct grpc *grpc, const uint8_t *data, size_t size, struct error *err)
{
    const ssize_t result = nghttp2_session_mem_recv(grpc->session, data, size);
    return result >= 0 || FAIL(err, ERROR_INVALID, "HTTP/2: %s", nghttp2_strerror((int)result));
}

bool grpc_output(struct grpc *grpc, const uint8_t **data, size_t *size, struct error *err)
{
    deliver_all(grpc);
    const ssize_t result = nghttp2_session_mem_send(grpc->session, data);
    if (result < 0)
        return FAIL(err, ERROR_INTERNAL, "HTTP/2: %s", nghttp2_strerror((int)result));
    *size = (size_t)result;
    return true;
}

void grpc_drain(struct grpc *grpc)
{
    nghttp2_submit_goaway(grpc->session, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(grpc->session), NGHTTP2_NO_ERROR,
                          NULL, 0);
    grpc->handler->wake(grpc->context);
}

bool grpc_is_over(const struct grpc *grpc)
{
    return !nghttp2_session_want_read(grpc->session) && !nghttp2_session_want_write(grpc->session);
}

size_t grpc_weight(const struct grpc *grpc)
{
    return grpc->input_size + grpc->output_size + grpc->stream_count * STREAM_WEIGHT +
           nghttp2_session_get_outbound_queue_size(grpc->session) * FRAME_WEIGHT;
}
