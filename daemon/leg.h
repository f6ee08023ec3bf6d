/* What the transports for switches share: an adapter's events on their way to a session, and its
 * result on the way back. Only the session's loop may call. */
#ifndef DAEMON_LEG_H
#define DAEMON_LEG_H

#include "channels/media.h"
#include "daemon/link.h"
#include "daemon/session.h"

enum { LEG_MAX_KEYS = 32 };

/* The keys pressed during one call. */
struct keys {
    char text[LEG_MAX_KEYS + 1];
};

/* False, and nothing is added, once there are too many. */
bool keys_add(struct keys *keys, char key);

/* The first member of an adapter's context. Events are dropped while there is no session. */
struct leg {
    struct session *session;
};

void leg_format(void *leg, struct audio_format format);
void leg_audio(void *leg, const uint8_t *payload, size_t size);
void leg_loss(void *leg, size_t count, const uint8_t *next, size_t next_size);
void leg_silence(void *leg, size_t count);

/* Whoever ordered a call. These run on their loop, never inside a function that they called. */
struct observer {
    void (*dtmf)(void *context, char key);
    /* As for a transport. The call must be forgotten. */
    void (*done)(void *context, const struct result *result, const struct error *err);
    void (*news)(void *context, const struct result *news); /* likewise; optional */
};

/* How a switch is told what to ask for: ask_name(), or "take". */
const char *leg_ask(enum ask ask, bool take);

/* It borrows from its arguments. It says nothing of watch lists, since a caller's own browser may
 * be at the other end of a WebSocket. */
struct report leg_report(const struct result *result, const struct error *err,
                         const struct keys *keys);

extern const struct protocol audiosocket_protocol, websocket_protocol, fastagi_protocol;

#endif
