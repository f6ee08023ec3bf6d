/* One side of a conversation, sifted for speech. The audio is examined a window of a few seconds at
 * a time. Pauses, tones, music and noise are dropped, and the rest gathers into a stretch.
 *
 *     audio    ··▂▅▇▃··▅▆▂·│··············│♪♪♪♪♪♪♪♪♪♪♪♪♪♪│····▃▇▅▂▆▃··│
 *     stretch    ▂▅▇▃▅▆▂▃▇▅▂▆▃
 *
 * The modes for free speech start their state with one. One thread at a time may use it. */
#ifndef CALL_CONVERSATION_H
#define CALL_CONVERSATION_H

#include "base/buffer.h"
#include "call/quality.h"

enum { CONVERSATION_WINDOW = 600 }; /* frames, at most */

struct conversation {
    const struct phone_set *set; /* tells speech from other sound; may be NULL */
    enum quality_bar bar;        /* a window below it is dropped */
    enum reason fault;           /* why the fullest of the dropped windows was */
    size_t fault_frames;         /* loud ones in that window */
    size_t speech;               /* frames so far, in all stretches */
    size_t began, spoke; /* the frames at which the stretch's speech began, and last ended */
    struct buffer stretch;

    size_t room;                  /* samples that may still be recorded */
    struct buffer window, record; /* of samples */
    bool starved;                 /* of memory */
};

/* It records up to `record_ms` of the speech, with its pauses cut short. */
void conversation_init(struct conversation *out, const struct phone_set *set, enum quality_bar bar,
                       unsigned record_ms);
void conversation_free(struct conversation *conversation);

/* The frames to come, at least, before the hearing's window is full or would fill a stretch of
 * `frames`. At 0, sift it. */
size_t conversation_wait(const struct conversation *conversation, const struct hearing *hearing,
                         size_t frames);

/* Moves the window's speech to the stretch, and empties the hearing. */
bool conversation_sift(struct conversation *conversation, struct hearing *hearing,
                       struct error *err);

/* Borrowed until the next sifting. */
struct frames conversation_stretch(const struct conversation *conversation);
void conversation_next_stretch(struct conversation *conversation);

/* Milliseconds since the last speech that was sifted. */
size_t conversation_silence_ms(const struct conversation *conversation,
                               const struct hearing *hearing);

/* Why there was not enough speech. */
enum reason conversation_excuse(const struct conversation *conversation);

/* Cuts a recording's long pauses and tones, and ends it at `ms`. */
bool conversation_condense(struct samples *audio, unsigned ms, struct error *err);

/* As in struct call_mode. */
void conversation_overhear(void *state, const int16_t *samples, size_t count);
struct samples conversation_recording(const void *state);

#endif
