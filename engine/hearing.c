#include "engine/hearing.h"

#include <stdlib.h>
#include <string.h>

enum { GROWTH = 8 * BLOCK }; /* frames; a call's memory follows what it has said */

void hearing_init(struct hearing *hearing, enum cepstra_kind kind)
{
    *hearing = (struct hearing){0};
    frontend_init(&hearing->frontend, kind);
}

void hearing_free(struct hearing *hearing)
{
    free(hearing->frames.at);
    free(hearing->loud);
}

static bool read_block(struct hearing *hearing, struct error *err)
{
    struct frames *frames = &hearing->frames;
    if (frames->count + BLOCK > hearing->capacity) {
        const size_t capacity = hearing->capacity + (hearing->capacity / 4 / GROWTH + 1) * GROWTH;
        struct frame *at = realloc(frames->at, capacity * sizeof *at);
        frames->at = at ? at : frames->at;
        bool *loud = realloc(hearing->loud, capacity * sizeof *loud);
        hearing->loud = loud ? loud : hearing->loud;
        if (!at || !loud)
            return FAIL_MEMORY(err);
        hearing->capacity = capacity;
    }
    for (size_t at = 0; at < BLOCK * sizeof *frames->at; at += 64)
        __builtin_prefetch((char *)(frames->at + frames->count) + at, 1);
    frames->count += frontend_read(&hearing->frontend, frames->at + frames->count);
    activity_update(&hearing->activity, *frames);
    return true;
}

bool hearing_read(struct hearing *hearing, struct error *err)
{
    if (!read_block(hearing, err))
        return false;
    /* Thousands of other calls have been heard since the last block. Asked for together, the
     * frames arrive far sooner than one by one. */
    for (size_t t = 0; t < hearing->frames.count; t++) {
        __builtin_prefetch(&hearing->frames.at[t].level);
        __builtin_prefetch(&hearing->frames.at[t].tone);
    }
    hearing->levels = activity_select(hearing->loud, hearing->frames);
    return true;
}

void hearing_forget(struct hearing *hearing, size_t keep)
{
    struct frames *frames = &hearing->frames;
    if (frames->count <= keep)
        return;
    const size_t dropped = frames->count - keep;
    memmove(frames->at, frames->at + dropped, keep * sizeof *frames->at);
    frames->count = keep;
    hearing->forgotten += dropped;
    activity_forget(&hearing->activity, dropped);
    hearing->levels = activity_select(hearing->loud, *frames);
}

struct utterance hearing_utterance(const struct hearing *hearing)
{
    return (struct utterance){hearing->frames, hearing->loud, hearing->levels};
}

struct frames frames_select(struct frames frames, const bool *marked)
{
    size_t count = 0;
    for (size_t t = 0; t < frames.count; t++)
        if (marked[t])
            frames.at[count++] = frames.at[t];
    return (struct frames){frames.at, count};
}

bool hearing_of_recording(struct hearing *out, enum cepstra_kind kind, struct samples audio,
                          struct error *err)
{
    hearing_init(out, kind);
    for (size_t done = 0; done < audio.count;) {
        done += frontend_write(&out->frontend, audio.data + done, audio.count - done, false);
        if (frontend_full(&out->frontend) && !read_block(out, err))
            return false;
    }
    return hearing_read(out, err);
}
