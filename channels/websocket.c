/* From bytes to whole messages, with wslay, and from those to a dialect. */
#include "channels/dialect.h"
#include "channels/upgrade.h"

#include <stdlib.h>
#include <strings.h>
#include <wslay/wslay.h>

enum { MAX_MESSAGE = 1 << 20, MAX_CLOSE_REASON = 123 };

static const struct dialect *const dialects[] = {&asterisk_dialect, &freeswitch_dialect,
                                                 &twilio_dialect};

struct websocket {
    struct conversation call;
    const struct dialect *dialect;
    wslay_event_context_ptr frames; /* NULL until the upgrade */
    const uint8_t *input, *input_end;
    /* The request, and then each message. wslay's own buffering would allocate for every frame. */
    struct bytes message;
    size_t capacity;
    bool in_control_frame, failed, finished;
    struct error error;
};

/* Keeps a NUL after the message. */
static bool append(struct websocket *socket, const uint8_t *data, size_t size, struct error *err)
{
    struct bytes *message = &socket->message;
    const size_t total = message->size + size;
    if (total > MAX_MESSAGE)
        return FAIL(err, ERROR_INVALID, "a WebSocket message of more than %d bytes", MAX_MESSAGE);
    if (total >= socket->capacity) {
        uint8_t *grown = realloc(message->data, 2 * total + 1);
        if (!grown)
            return FAIL_MEMORY(err);
        message->data = grown;
        socket->capacity = 2 * total + 1;
    }
    if (size)
        memcpy(message->data + message->size, data, size);
    message->data[message->size = total] = '\0';
    return true;
}

static ssize_t on_read(wslay_event_context_ptr frames, uint8_t *buffer, size_t room, int flags,
                       void *state)
{
    struct websocket *socket = state;
    const size_t left = (size_t)(socket->input_end - socket->input);
    const size_t count = left < room ? left : room;
    (void)flags;
    if (!count || socket->failed) {
        wslay_event_set_error(frames, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(buffer, socket->input, count);
    socket->input += count;
    return (ssize_t)count;
}

static ssize_t on_write(wslay_event_context_ptr frames, const uint8_t *data, size_t size, int flags,
                        void *state)
{
    const struct websocket *socket = state;
    (void)frames, (void)flags;
    socket->call.events->send(socket->call.context, data, size);
    return (ssize_t)size;
}

static void on_frame(wslay_event_context_ptr frames,
                     const struct wslay_event_on_frame_recv_start_arg *frame, void *state)
{
    struct websocket *socket = state;
    (void)frames;
    socket->in_control_frame = wslay_is_ctrl_frame(frame->opcode);
}

static void on_chunk(wslay_event_context_ptr frames,
                     const struct wslay_event_on_frame_recv_chunk_arg *chunk, void *state)
{
    struct websocket *socket = state;
    (void)frames;
    if (!socket->in_control_frame && !socket->failed)
        socket->failed = !append(socket, chunk->data, chunk->data_length, &socket->error);
}

static bool dispatch(struct websocket *socket, bool is_text, struct error *err)
{
    const struct bytes message = socket->message;
    socket->message.size = 0;
    if (!message.size || socket->call.ended)
        return true;
    if (is_text)
        return socket->dialect->text(&socket->call, (char *)message.data, err);
    if (!socket->dialect->binary)
        return FAIL(err, ERROR_INVALID, "/%s takes no binary messages", socket->dialect->names[0]);
    return socket->dialect->binary(&socket->call, message.data, message.size, err);
}

static void on_message(wslay_event_context_ptr frames,
                       const struct wslay_event_on_msg_recv_arg *message, void *state)
{
    struct websocket *socket = state;
    (void)frames;
    if (socket->failed)
        return;
    if (message->opcode == WSLAY_CONNECTION_CLOSE)
        conversation_end(&socket->call);
    else if (!wslay_is_ctrl_frame(message->opcode))
        socket->failed = !dispatch(socket, message->opcode == WSLAY_TEXT_FRAME, &socket->error);
}

static bool pick_dialect(struct websocket *socket, struct error *err)
{
    for (size_t i = 0; i < COUNT(dialects); i++)
        for (size_t j = 0; j < COUNT(dialects[i]->names) && dialects[i]->names[j]; j++)
            if (strcasecmp(socket->call.query.name, dialects[i]->names[j]) == 0) {
                socket->dialect = dialects[i];
                return true;
            }
    return FAIL(err, ERROR_UNIMPLEMENTED, "unknown path: use /asterisk, /freeswitch or /twilio");
}

static bool upgrade_connection(struct websocket *socket, struct error *err)
{
    static const struct wslay_event_callbacks callbacks = {
        .recv_callback = on_read,
        .send_callback = on_write,
        .on_frame_recv_start_callback = on_frame,
        .on_frame_recv_chunk_callback = on_chunk,
        .on_msg_recv_callback = on_message,
    };
    struct conversation *call = &socket->call;
    struct upgrade upgrade;
    if (!upgrade_parse(&upgrade, (char *)socket->message.data, err) ||
        !query_parse(&call->query, upgrade.target, err) || !pick_dialect(socket, err))
        return false;
    const char *ticket = query_get(&call->query, "ticket");
    if (*ticket && !conversation_join(call, ticket, err))
        return false;
    if (wslay_event_context_server_init(&socket->frames, &callbacks, socket) != 0) {
        socket->frames = NULL;
        return FAIL_MEMORY(err);
    }
    wslay_event_config_set_no_buffering(socket->frames, 1);

    const char *const *known = socket->dialect->subprotocols;
    const char *agreed = NULL;
    for (size_t i = 0; i < COUNT(socket->dialect->subprotocols) && known[i]; i++)
        if (upgrade_offers(&upgrade, known[i]))
            agreed = known[i];
    char reply[UPGRADE_REPLY_SIZE];
    upgrade_accept(reply, &upgrade, agreed);
    call->events->send(call->context, reply, strlen(reply));
    socket->message.size = 0;
    return true;
}

static bool read_request(struct websocket *socket, struct error *err)
{
    const struct bytes *request = &socket->message;
    while (socket->input < socket->input_end) {
        if (!append(socket, socket->input++, 1, err))
            return false;
        if (request->data[0] != 'G')
            return FAIL(err, ERROR_INVALID, "not an HTTP GET request; is it TLS, on a plain port?");
        if (request->size > UPGRADE_MAX_REQUEST)
            return FAIL(err, ERROR_INVALID, "a request of more than %d bytes", UPGRADE_MAX_REQUEST);
        if (request->size > 4 && memcmp(request->data + request->size - 4, "\r\n\r\n", 4) == 0)
            return upgrade_connection(socket, err);
    }
    return true;
}

static bool read_frames(struct websocket *socket, struct error *err)
{
    const bool read = wslay_event_recv(socket->frames) == 0;
    if (socket->failed) {
        *err = socket->error;
        return false;
    }
    if (!read || (!wslay_event_get_read_enabled(socket->frames) &&
                  !wslay_event_get_close_received(socket->frames)))
        return FAIL(err, ERROR_INVALID, "a malformed WebSocket frame");
    return wslay_event_send(socket->frames) == 0 || FAIL_MEMORY(err);
}

static void say_farewell(const struct websocket *socket, const struct report *report)
{
    json_t *json = socket->dialect->farewell ? socket->dialect->farewell(report) : NULL;
    char *text = json ? json_dumps(json, JSON_COMPACT) : NULL;
    if (text) {
        const struct wslay_event_msg message = {WSLAY_TEXT_FRAME, (uint8_t *)text, strlen(text)};
        wslay_event_queue_msg(socket->frames, &message);
        wslay_event_send(socket->frames); /* a queued close would overtake it */
    }
    free(text);
    json_decref(json);
}

static void say_close(const struct websocket *socket, const struct error *error)
{
    /* A reason must be UTF-8, so it stops short of anything but ASCII. */
    const uint8_t *reason = (const uint8_t *)(error ? error->message : "");
    size_t length = 0;
    while (length < MAX_CLOSE_REASON && reason[length] && reason[length] < 0x80)
        length++;
    enum { TRY_AGAIN_LATER = 1013 }; /* newer than wslay */
    const uint16_t failure = error_retry_ms(error) ? TRY_AGAIN_LATER : WSLAY_CODE_POLICY_VIOLATION;
    wslay_event_queue_close(socket->frames, error ? failure : WSLAY_CODE_NORMAL_CLOSURE, reason,
                            length);
    wslay_event_send(socket->frames);
}

static void websocket_finish(void *state, const struct report *report)
{
    struct websocket *socket = state;
    if (socket->finished)
        return;
    socket->finished = true;
    if (socket->frames) {
        say_farewell(socket, report);
        say_close(socket, report->error);
    } else if (report->error) {
        char reply[UPGRADE_REPLY_SIZE];
        upgrade_refuse(reply, report->error);
        socket->call.events->send(socket->call.context, reply, strlen(reply));
    }
}

static bool websocket_receive(void *state, const uint8_t *data, size_t size, struct error *err)
{
    struct websocket *socket = state;
    if (socket->finished)
        return true;
    socket->input = data;
    socket->input_end = data + size;
    const bool ok = (socket->frames || read_request(socket, err)) &&
                    (!socket->frames || read_frames(socket, err));
    if (!ok)
        websocket_finish(socket, &(struct report){.error = err});
    return ok;
}

static void *websocket_open(const struct media_events *events, void *context)
{
    struct websocket *socket = calloc(1, sizeof *socket);
    if (socket)
        socket->call = (struct conversation){.events = events, .context = context};
    return socket;
}

static void websocket_close(void *state)
{
    struct websocket *socket = state;
    if (!socket)
        return;
    wslay_event_context_free(socket->frames);
    query_clear(&socket->call.query);
    free(socket->message.data);
    free(socket);
}

const struct media_adapter websocket_adapter = {
    .name = "websocket",
    .open = websocket_open,
    .receive = websocket_receive,
    .finish = websocket_finish,
    .close = websocket_close,
};
