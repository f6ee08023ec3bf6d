/* What each switch says inside a WebSocket. The URL's last part picks the dialect, and a new switch
 * is a new file with one of these. Only channels/websocket.c and the dialects include this. */
#ifndef CHANNELS_DIALECT_H
#define CHANNELS_DIALECT_H

#include "channels/media.h"
#include "channels/query.h"

#include <jansson.h>

/* The call on a connection, as far as its dialect has learnt of it. */
struct conversation {
    const struct media_events *events;
    void *context;
    struct query query;
    bool joined, started, ended;
    unsigned channels, phase; /* for interleaved audio: `phase` counts bytes into a frame */
};

struct dialect {
    const char *names[2];
    const char *subprotocols[2]; /* to agree to, if offered */
    /* A message may be changed in place. A text has a NUL after it. */
    bool (*text)(struct conversation *call, char *text, struct error *err);
    bool (*binary)(struct conversation *call, uint8_t *data, size_t size, struct error *err);
    /* Optional. The last message to send, or NULL. */
    json_t *(*farewell)(const struct report *report);
};

extern const struct dialect asterisk_dialect, freeswitch_dialect, twilio_dialect;

/* Does nothing if the URL's ticket has joined already. */
bool conversation_join(struct conversation *call, const char *ticket, struct error *err);

/* Joins, and names the format. Only once. */
bool conversation_start(struct conversation *call, const char *ticket, struct audio_format format,
                        struct error *err);
void conversation_digit(const struct conversation *call, const char *digit);
void conversation_end(struct conversation *call);

/* The caller releases `out`. */
bool dialect_parse_json(json_t **out, const char *text, struct error *err);

/* An object's string, or "" if there is none. `object` may be NULL. */
const char *dialect_string(const json_t *object, const char *key);

#endif
