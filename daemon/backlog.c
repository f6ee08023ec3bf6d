#include "daemon/backlog.h"

#include <string.h>

enum { MAX_BYTES = 6 << 20 }; /* more than the largest request */

bool backlog_add(struct backlog *backlog, struct piece piece, const uint8_t *payload,
                 struct error *err)
{
    const size_t size = sizeof piece + piece.size;
    uint8_t *room =
        backlog->pieces.size + size <= MAX_BYTES ? buffer_extend(&backlog->pieces, size) : NULL;
    if (!room)
        return FAIL(err, ERROR_EXHAUSTED, "too much audio is waiting");
    memcpy(room, &piece, sizeof piece);
    if (piece.size > 0)
        memcpy(room + sizeof piece, payload, piece.size);
    backlog->samples += piece.samples;
    backlog->latest = piece.samples;
    return true;
}

bool backlog_play(struct backlog *backlog, struct attempt *attempt, struct error *err)
{
    struct call *call = attempt->call;
    const struct buffer *pieces = &backlog->pieces;
    bool ok = true;
    for (size_t at = 0; ok && at < pieces->size && !call_outcome(call);) {
        struct piece piece;
        memcpy(&piece, pieces->data + at, sizeof piece);
        const uint8_t *payload = pieces->data + at + sizeof piece;
        at += sizeof piece + piece.size;
        for (size_t ahead = at; ahead < at + 512 && ahead < pieces->size; ahead += 64)
            __builtin_prefetch(pieces->data + ahead);
        if (piece.kind == PIECE_AUDIO)
            ok = call_audio(call, payload, piece.size, err);
        else if (piece.kind == PIECE_LOSS)
            ok = call_loss(call, piece.samples, piece.size ? payload : NULL, piece.size, err);
        else if (piece.kind == PIECE_TEXT)
            ok = dictation_add(attempt, (const char *)payload, piece.size, err);
        else
            ok = call_silence(call, piece.samples, err);
    }
    buffer_consume(&backlog->pieces, pieces->size);
    backlog->samples = 0;
    return ok;
}

void backlog_recycle(struct backlog *backlog, struct backlog *played)
{
    struct buffer *small = &backlog->pieces, large = played->pieces;
    if (large.capacity <= small->capacity || !buffer_append(&large, small->data, small->size))
        return;
    small->size = 0;
    played->pieces = *small;
    *small = large;
}

void backlog_release(struct backlog *backlog)
{
    buffer_release(&backlog->pieces);
}
