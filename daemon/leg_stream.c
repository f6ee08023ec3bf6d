/* AudioSocket and WebSocket: one call on one connection, joined by a ticket. */
#include "daemon/tickets.h"

#include <stdlib.h>

/* It lasts until both the link and the session are gone. */
struct stream {
    struct leg leg;
    struct daemon *daemon;
    struct loop *loop;
    struct link *link;
    const struct media_adapter *adapter;
    void *state; /* the adapter's */
    struct transport transport;
    struct ticket *ticket;
    struct event *keep_alive;
    struct keys keys;
    bool ended, failed;
};

static void hand_back(struct stream *stream, const struct result *result, const struct error *err)
{
    const struct report report = leg_report(result, err, &stream->keys);
    event_del(stream->keep_alive);
    stream->adapter->finish(stream->state, &report);
    link_close(stream->link);
}

static void on_done(void *context, const struct result *result, const struct error *err)
{
    struct stream *stream = context;
    stream->leg.session = NULL;
    ticket_close(stream->ticket, result, err);
    if (!stream->link)
        free(stream);
    else if (!stream->failed)
        hand_back(stream, result, err);
}

static void on_news(void *context, const struct result *news)
{
    ticket_news(((struct stream *)context)->ticket, news);
}

static void on_drained(void *context)
{
    const struct stream *stream = context;
    if (stream->link)
        link_pause(stream->link, false);
}

static void on_keep_alive(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    const struct stream *stream = context;
    stream->adapter->keep_alive(stream->state);
    timer_set(stream->keep_alive, MEDIA_KEEP_ALIVE_MS);
}

static bool on_join(void *context, const char *id, struct error *err)
{
    struct stream *stream = context;
    struct order order;
    if (!tickets_redeem(stream->daemon->tickets, id, &stream->ticket, &order, err))
        return false;
    if (!session_open(&stream->leg.session, stream->daemon, stream->loop, &order,
                      &stream->transport, stream, err)) {
        ticket_close(stream->ticket, NULL, err);
        return false;
    }
    link_establish(stream->link);
    link_trust(stream->link);
    if (stream->adapter->keep_alive)
        timer_set(stream->keep_alive, MEDIA_KEEP_ALIVE_MS);
    return true;
}

static void on_dtmf(void *context, char key)
{
    struct stream *stream = context;
    if (stream->leg.session && keys_add(&stream->keys, key))
        ticket_dtmf(stream->ticket, key);
}

static void on_end(void *context)
{
    ((struct stream *)context)->ended = true;
}

static void on_send(void *context, const void *data, size_t size)
{
    link_send(((struct stream *)context)->link, data, size);
}

static void close_stream(void *state)
{
    struct stream *stream = state;
    if (stream->state)
        stream->adapter->close(stream->state);
    if (stream->keep_alive)
        event_free(stream->keep_alive);
    stream->link = NULL;
    if (stream->leg.session)
        session_end(stream->leg.session); /* the result still goes to the ticket */
    else
        free(stream);
}

static void *open_stream(struct link *link, struct daemon *daemon, struct loop *loop,
                         const struct media_adapter *adapter, const char *name)
{
    static const struct media_events events = {on_join,     leg_format, leg_audio, leg_loss,
                                               leg_silence, on_dtmf,    on_end,    on_send};
    struct stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (struct stream){.daemon = daemon,
                              .loop = loop,
                              .link = link,
                              .adapter = adapter,
                              .transport = {name, on_done, .drained = on_drained, .news = on_news}};
    if ((stream->keep_alive = evtimer_new(loop_base(loop), on_keep_alive, stream)) &&
        (stream->state = adapter->open(&events, stream)))
        return stream;
    close_stream(stream);
    return NULL;
}

static bool receive(void *state, const uint8_t *data, size_t size, struct error *err)
{
    struct stream *stream = state;
    const bool ok = stream->adapter->receive(stream->state, data, size, err);
    struct session *session = stream->leg.session;
    if (!ok && session) {
        /* The adapter has said its last, so it hears nothing of the result. */
        stream->failed = true;
        event_del(stream->keep_alive);
        session_fail(session, err);
    } else if (ok && stream->ended && !session) {
        hand_back(stream, NULL, &(struct error){ERROR_INVALID, "the stream named no ticket"});
    } else if (ok && stream->ended) {
        session_end(session);
    } else if (ok && session && session_is_full(session)) {
        link_pause(stream->link, true);
    } else if (ok && session) {
        link_doze(stream->link, session_slack_ms(session));
    }
    return ok;
}

static void drain(void *state)
{
    const struct stream *stream = state;
    if (!stream->leg.session)
        link_close(stream->link);
}

static void *open_audiosocket(struct link *link, struct daemon *daemon, struct loop *loop)
{
    return open_stream(link, daemon, loop, &audiosocket_adapter, "audiosocket");
}

static void *open_websocket(struct link *link, struct daemon *daemon, struct loop *loop)
{
    return open_stream(link, daemon, loop, &websocket_adapter, "websocket");
}

const struct protocol audiosocket_protocol = {"AudioSocket", open_audiosocket, receive,
                                              .drain = drain, .close = close_stream};
const struct protocol websocket_protocol = {"WebSocket", open_websocket, receive, .drain = drain,
                                            .close = close_stream};
