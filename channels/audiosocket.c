/* A frame is a type byte, a big-endian 16-bit length and a payload. */
#include "channels/media.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HANG_UP = 0x00, UUID = 0x01, DTMF = 0x03, AUDIO = 0x10, FAULT = 0xff };
enum { HEADER_SIZE = 3, UUID_SIZE = 16 };

/* Of the types from AUDIO on. */
static const unsigned rates[] = {8000, 12000, 16000, 24000, 32000, 44100, 48000, 96000, 192000};

struct audiosocket {
    const struct media_events *events;
    void *context;
    uint8_t header[HEADER_SIZE], uuid[UUID_SIZE];
    size_t header_size, left; /* `left` is of the payload */
    uint8_t audio_type;       /* 0 before any audio */
    bool joined, over;
};

static void *audiosocket_open(const struct media_events *events, void *context)
{
    struct audiosocket *stream = malloc(sizeof *stream);
    if (stream)
        *stream = (struct audiosocket){.events = events, .context = context};
    return stream;
}

static bool begin_audio(struct audiosocket *stream, uint8_t type, struct error *err)
{
    if (stream->audio_type)
        return type == stream->audio_type ||
               FAIL(err, ERROR_INVALID, "AudioSocket's sample rate changed during the call");
    stream->audio_type = type;
    stream->events->format(stream->context,
                           (struct audio_format){ENCODING_PCM16, rates[type - AUDIO]});
    return true;
}

static bool begin_frame(struct audiosocket *stream, struct error *err)
{
    const uint8_t type = stream->header[0];
    stream->left = (size_t)stream->header[1] << 8 | stream->header[2];
    if (!stream->joined)
        return (type == UUID && stream->left == UUID_SIZE) ||
               FAIL(err, ERROR_INVALID, "not AudioSocket: the first frame isn't a UUID");
    if (type == UUID)
        return FAIL(err, ERROR_INVALID, "a second UUID on one AudioSocket");
    if (type == FAULT)
        return FAIL(err, ERROR_CANCELLED, "Asterisk reported an AudioSocket error");
    if (type == HANG_UP) {
        stream->over = true;
        stream->events->end(stream->context);
    }
    /* Types that a later Asterisk may add are skipped. */
    return type < AUDIO || type >= AUDIO + COUNT(rates) || begin_audio(stream, type, err);
}

static bool join(struct audiosocket *stream, struct error *err)
{
    char ticket[2 * UUID_SIZE + sizeof "----"];
    char *end = ticket;
    for (int i = 0; i < UUID_SIZE; i++)
        end += sprintf(end, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", stream->uuid[i]);
    stream->joined = true;
    return stream->events->join(stream->context, ticket, err);
}

/* Audio is passed on as it comes, so a frame is never buffered. */
static bool take_payload(struct audiosocket *stream, const uint8_t *data, size_t size,
                         struct error *err)
{
    const uint8_t type = stream->header[0];
    stream->left -= size;
    if (type == UUID) {
        memcpy(stream->uuid + UUID_SIZE - stream->left - size, data, size);
        return stream->left || join(stream, err);
    }
    if (type == stream->audio_type)
        stream->events->audio(stream->context, data, size);
    else if (type == DTMF && !stream->left && media_is_digit((char)data[size - 1]))
        stream->events->dtmf(stream->context, (char)data[size - 1]);
    return true;
}

static void audiosocket_finish(void *state, const struct report *report)
{
    static const uint8_t hang_up[HEADER_SIZE] = {HANG_UP};
    struct audiosocket *stream = state;
    (void)report;
    stream->over = true;
    stream->events->send(stream->context, hang_up, sizeof hang_up);
}

static bool audiosocket_receive(void *state, const uint8_t *data, size_t size, struct error *err)
{
    struct audiosocket *stream = state;
    for (const uint8_t *end = data + size; data < end && !stream->over;) {
        bool ok = true;
        if (stream->header_size < HEADER_SIZE) {
            stream->header[stream->header_size++] = *data++;
            ok = stream->header_size < HEADER_SIZE || begin_frame(stream, err);
        } else {
            const size_t have = (size_t)(end - data);
            const size_t count = have < stream->left ? have : stream->left;
            ok = take_payload(stream, data, count, err);
            data += count;
        }
        if (!ok) {
            audiosocket_finish(stream, NULL);
            return false;
        }
        if (stream->header_size == HEADER_SIZE && !stream->left)
            stream->header_size = 0;
    }
    return true;
}

/* Asterisk drops the call after 2 s with no frame either way, as when a phone suppresses silence.
 */
static void audiosocket_keep_alive(void *state)
{
    enum { SIZE = 20 * SAMPLES_PER_MS * sizeof(int16_t) };
    static const uint8_t silence[HEADER_SIZE + SIZE] = {AUDIO, SIZE >> 8, SIZE & 0xff};
    const struct audiosocket *stream = state;
    if (!stream->over)
        stream->events->send(stream->context, silence, sizeof silence);
}

const struct media_adapter audiosocket_adapter = {
    .name = "audiosocket",
    .open = audiosocket_open,
    .receive = audiosocket_receive,
    .keep_alive = audiosocket_keep_alive,
    .finish = audiosocket_finish,
    .close = free,
};
