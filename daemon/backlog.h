/* A call's audio on its way from a loop to a worker: payloads, losses, silences and words, in
 * order. All zeros is empty. One thread at a time may use a backlog. */
#ifndef DAEMON_BACKLOG_H
#define DAEMON_BACKLOG_H

#include "base/buffer.h"
#include "daemon/mode.h"

/* Each kind mirrors call_audio(), call_loss(), call_silence() or dictation_add(). */
struct piece {
    enum { PIECE_AUDIO, PIECE_LOSS, PIECE_SILENCE, PIECE_TEXT } kind;
    uint32_t samples, size; /* the latter is of its payload */
};

struct backlog {
    struct buffer pieces;   /* each followed by its payload */
    size_t samples, latest; /* the latter are those of the last piece */
};

bool backlog_add(struct backlog *backlog, struct piece piece, const uint8_t *payload,
                 struct error *err);

/* Whether it has so much that the sender should wait. */
static inline bool backlog_is_full(const struct backlog *backlog)
{
    return backlog->pieces.size >= 16 << 10; /* two seconds of G.711 */
}

/* Hands it all to the call, or as much as brings an outcome, and is then empty. */
bool backlog_play(struct backlog *backlog, struct attempt *attempt, struct error *err);

/* Moves the backlog into the memory of one that was played, if that is larger. Of two that take
 * turns, only one then ever grows. */
void backlog_recycle(struct backlog *backlog, struct backlog *played);

void backlog_release(struct backlog *backlog);

#endif
