/* Collects a call's frames, and knows which of them are loud enough to be speech. */
#ifndef ENGINE_HEARING_H
#define ENGINE_HEARING_H

#include "engine/activity.h"

/* Borrowed from a hearing, until it next reads or forgets. */
struct utterance {
    struct frames frames;
    const bool *loud;
    struct levels levels;
};

struct hearing {
    struct frontend frontend; /* write samples here, and read when it is full or they end */
    struct activity activity;
    struct frames frames;
    bool *loud;
    size_t capacity;
    size_t forgotten; /* frames before `frames` */
    struct levels levels;
};

void hearing_init(struct hearing *hearing, enum cepstra_kind kind);
void hearing_free(struct hearing *hearing);

bool hearing_read(struct hearing *hearing, struct error *err);

/* Drops all but the last `keep` frames. */
void hearing_forget(struct hearing *hearing, size_t keep);

struct utterance hearing_utterance(const struct hearing *hearing);

/* Moves the marked frames to the front, and returns them. */
struct frames frames_select(struct frames frames, const bool *marked);

/* Hears a whole recording. Release `out` also after a failure. */
bool hearing_of_recording(struct hearing *out, enum cepstra_kind kind, struct samples audio,
                          struct error *err);

#endif
