#include "tests/fuzz/listener.h"

static bool on_join(void *context, const char *ticket, struct error *err)
{
    struct listener *listener = context;
    require(!listener->joined && !listener->ended);
    append_text(&listener->events, "<join %s>", ticket);
    listener->joined = strcmp(ticket, "bad") != 0;
    return listener->joined || FAIL(err, ERROR_UNAUTHENTICATED, "unknown ticket");
}

static void on_samples(void *context, const int16_t *samples, size_t count, bool concealed)
{
    struct listener *listener = context;
    (void)samples, (void)concealed;
    listener->to_decode -= count < listener->to_decode ? count : listener->to_decode;
}

/* A decoder that has failed gets no more, as in a call. */
static void note_decoding(struct listener *listener, bool ok, const struct error *err)
{
    if (!explained(ok, err))
        listener->to_decode = 0;
}

static void on_format(void *context, struct audio_format format)
{
    struct listener *listener = context;
    struct error err = {0};
    require(listener->joined && !listener->formatted && !listener->ended);
    listener->formatted = true;
    append_text(&listener->events, "<format %d %u>", format.encoding, format.rate);
    const struct sample_sink sink = {on_samples, listener};
    if (listener->to_decode)
        note_decoding(listener, decoder_new(&listener->decoder, format, sink, &err), &err);
}

static void on_audio(void *context, const uint8_t *payload, size_t size)
{
    struct listener *listener = context;
    struct error err = {0};
    require(listener->formatted && !listener->ended);
    append(&listener->events, payload, size);
    listener->audio_size += size;
    if (listener->to_decode)
        note_decoding(listener, decoder_push(listener->decoder, payload, size, &err), &err);
}

static void on_loss(void *context, size_t count, const uint8_t *next, size_t next_size)
{
    struct listener *listener = context;
    struct error err = {0};
    require(listener->formatted && count > 0 && count <= 10 * (size_t)SAMPLE_RATE);
    append_text(&listener->events, "<loss %zu>", count);
    append(&listener->events, next, next_size);
    if (count < listener->to_decode)
        note_decoding(listener, decoder_conceal(listener->decoder, count, next, next_size, &err),
                      &err);
}

static void on_silence(void *context, size_t count)
{
    struct listener *listener = context;
    require(listener->formatted && count > 0);
    append_text(&listener->events, "<silence %zu>", count);
}

static void on_dtmf(void *context, char digit)
{
    struct listener *listener = context;
    require(listener->joined && !listener->ended && media_is_digit(digit));
    append_text(&listener->events, "<dtmf %c>", digit);
}

static void on_end(void *context)
{
    struct listener *listener = context;
    require(!listener->ended);
    listener->ended = true;
    append_text(&listener->events, "<end>");
}

static void on_send(void *context, const void *data, size_t size)
{
    struct listener *listener = context;
    append(&listener->sent, data, size);
}

const struct media_events listener_events = {on_join,    on_format, on_audio, on_loss,
                                             on_silence, on_dtmf,   on_end,   on_send};

void listener_free(struct listener *listener)
{
    buffer_release(&listener->events);
    buffer_release(&listener->sent);
    decoder_free(listener->decoder);
}

/* The stream comes whole if `seed` is NULL. */
static void listen_once(struct listener *listener, const struct media_adapter *adapter,
                        struct bytes stream, uint64_t *seed)
{
    struct error err = {0};
    void *state = adapter->open(&listener_events, listener);
    require(state);
    bool ok = true;
    while (ok && stream.size) {
        const struct bytes piece =
            copy_bytes(seed ? take_piece(&stream, seed) : take_bytes(&stream, stream.size));
        ok = explained(adapter->receive(state, piece.data, piece.size, &err), &err);
        free(piece.data);
    }
    append_text(&listener->events, "<%s>", ok ? "ok" : err.message);
    if (ok && listener->joined && adapter->keep_alive)
        adapter->keep_alive(state);
    if (ok)
        adapter->finish(state, &(struct report){.verdict = "reject", .reason = "no_input"});
    adapter->close(state);
}

bool listen_to_stream(const struct media_adapter *adapter, struct bytes stream)
{
    struct listener whole = {.to_decode = SAMPLE_RATE}, cut = {0};
    listen_once(&whole, adapter, stream, NULL);
    listen_once(&cut, adapter, stream, &(uint64_t){seed_of(stream)});
    require(same_bytes(bytes_of(&whole.events), bytes_of(&cut.events)));
    require(whole.audio_size <= stream.size);
    const bool same_reply = same_bytes(bytes_of(&whole.sent), bytes_of(&cut.sent));
    listener_free(&whole);
    listener_free(&cut);
    return same_reply;
}
