/* One call inside the daemon, whatever carries it: an order and audio in, an audited result out.
 * A session belongs to one loop, and only that loop's thread may call.
 *
 * Audio gathers on the loop until the call could have an outcome, and goes to a worker at the next
 * tick. A call is with one worker at a time, and in order. Every session leaves one audit row,
 * however it ends, and one more if it listens on after an accept. */
#ifndef DAEMON_SESSION_H
#define DAEMON_SESSION_H

#include "daemon/mode.h"

struct session;

/* Callbacks never run inside a session function. */
struct transport {
    const char *name; /* in the audit trail */
    /* The session is over, and must be forgotten. Exactly one of `result` and `err` is NULL. */
    void (*done)(void *context, const struct result *result, const struct error *err);
    /* A session that was full has room again. Optional. */
    void (*drained)(void *context);
    /* Before `done`: a score, the accept of a followed call, or its change of speaker. Optional. */
    void (*news)(void *context, const struct result *news);
    bool recorded;          /* all of the audio comes at once, so it yields to live calls */
    bool audio_comes_later; /* the wait for session_begin() is `join_ms`, not `stall_ms` */
};

/* Takes a channel, and starts the clock. */
bool session_open(struct session **out, struct daemon *daemon, struct loop *loop,
                  const struct order *order, const struct transport *transport, void *context,
                  struct error *err);

/* Names the format, once, before any audio. */
void session_begin(struct session *session, struct audio_format format);

/* These mirror call_audio(), call_loss() and call_silence(). A failure is reported by `done`. */
void session_audio(struct session *session, const uint8_t *payload, size_t size);
void session_loss(struct session *session, size_t count, const uint8_t *next, size_t next_size);
void session_silence(struct session *session, size_t count);

/* More of what the caller says in free speech, which counts from the audio that follows it. */
void session_transcript(struct session *session, const char *text);

/* Asks the CPU for what the next audio will touch. A transport that is about to read for many calls
 * so waits for their memory once, and not once for each. */
void session_prefetch(const struct session *session);

/* How long audio that comes as it is spoken will take, at the least, to matter. */
int64_t session_slack_ms(const struct session *session);

/* Whether the workers are so far behind that the sender should wait for `drained`. */
bool session_is_full(const struct session *session);

/* No more audio will come: judges what was heard. */
void session_end(struct session *session);

/* The same, but if what was heard has brought no outcome, it is inconclusive for this reason. */
void session_give_up(struct session *session, enum reason reason);

/* Ends the call with an error, unless it already has its outcome. `done` follows. */
void session_fail(struct session *session, const struct error *err);

/* Nobody is left to hear the result, and `done` will not come. Takes NULL. */
void session_abandon(struct session *session);

#endif
