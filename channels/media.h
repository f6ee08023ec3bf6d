/* What the switch adapters share. An adapter turns a switch's bytes into the events of one call,
 * and a result back into bytes. It does no I/O and reads no clock. One thread at a time may use
 * one, and never from inside its own callbacks. */
#ifndef CHANNELS_MEDIA_H
#define CHANNELS_MEDIA_H

#include "channels/report.h"
#include "codecs/decoder.h"

#include <string.h>

/* A call's events, in this order: `join`, `format`, any of the next four, and `end`. */
struct media_events {
    /* The stream names its call. Tickets are UUIDs, but this one may be any text. Refusing it ends
     * the stream. Not for RTP. */
    bool (*join)(void *context, const char *ticket, struct error *err);
    void (*format)(void *context, struct audio_format format);

    /* The first three mirror call_audio(), call_loss() and call_silence(). */
    void (*audio)(void *context, const uint8_t *payload, size_t size);
    void (*loss)(void *context, size_t count, const uint8_t *next, size_t next_size);
    void (*silence)(void *context, size_t count);
    void (*dtmf)(void *context, char digit); /* one of MEDIA_DIGITS; may come before `format` */

    /* The switch says that no more will come, perhaps before `join` or `format`. Call `finish`
     * when there is a result, or at once if nothing joined. Not for RTP. */
    void (*end)(void *context);

    /* Bytes for the switch. Not for RTP. */
    void (*send)(void *context, const void *data, size_t size);
};

#define MEDIA_DIGITS "0123456789*#ABCD" /* in the order of RFC 4733's event codes */

static inline bool media_is_digit(char digit)
{
    return digit && strchr(MEDIA_DIGITS, digit);
}

enum { MEDIA_KEEP_ALIVE_MS = 1000 };

/* A protocol that carries one call on one TCP connection. */
struct media_adapter {
    const char *name;
    /* Returns the state that the others get, or NULL if out of memory. */
    void *(*open)(const struct media_events *events, void *context);
    /* Takes bytes cut anywhere. After an error the switch has been told: flush, and close. */
    bool (*receive)(void *state, const uint8_t *data, size_t size, struct error *err);
    /* Call it every MEDIA_KEEP_ALIVE_MS from `join` to `finish`. It may be NULL. */
    void (*keep_alive)(void *state);
    /* Hands the call back to the switch. Then flush, and read on until the switch closes, or for a
     * second: closing over unread audio resets the connection, which Asterisk takes for a fault. */
    void (*finish)(void *state, const struct report *report);
    void (*close)(void *state);
};

/* Asterisk's AudioSocket. Its UUID is the ticket, and it carries no report. */
extern const struct media_adapter audiosocket_adapter;

/* WebSocket, from the upgrade request on, in the dialects of channels/dialect.h. */
extern const struct media_adapter websocket_adapter;

#endif
