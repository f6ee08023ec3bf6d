#include "call/conversation.h"

#include <string.h>
#include <sys/param.h>

enum {
    SHORTEST_WINDOW = 150, /* frames; fewer can't tell the line's noise from its speech */
    KEPT_PAUSE = 25,       /* frames recorded each side of speech */
};

void conversation_init(struct conversation *out, const struct phone_set *set, enum quality_bar bar,
                       unsigned record_ms)
{
    *out = (struct conversation){.set = set,
                                 .bar = bar,
                                 .fault = REASON_NO_INPUT,
                                 .room = (size_t)record_ms * SAMPLES_PER_MS};
}

void conversation_free(struct conversation *conversation)
{
    buffer_release(&conversation->stretch);
    buffer_release(&conversation->window);
    buffer_release(&conversation->record);
}

struct frames conversation_stretch(const struct conversation *conversation)
{
    return (struct frames){(struct frame *)conversation->stretch.data,
                           conversation->stretch.size / sizeof(struct frame)};
}

void conversation_next_stretch(struct conversation *conversation)
{
    conversation->stretch.size = 0;
}

static size_t lacking(size_t count, size_t wanted)
{
    return count < wanted ? wanted - count : 0;
}

size_t conversation_wait(const struct conversation *conversation, const struct hearing *hearing,
                         size_t frames)
{
    const size_t window = hearing->frames.count, stretch = conversation_stretch(conversation).count;
    size_t speech = stretch;
    for (size_t t = 0; t < window; t++)
        speech += hearing->loud[t];
    /* The next block may move the threshold, and so make speech of any frame in the window. */
    const size_t soonest = speech < frames ? MAX(lacking(stretch + window, frames), 1) : 0;
    return MIN(lacking(window, CONVERSATION_WINDOW),
               MAX(lacking(window, SHORTEST_WINDOW), soonest));
}

static void keep(struct conversation *c, struct buffer *buffer, const void *data, size_t size)
{
    c->starved |= !buffer_append(buffer, data, size);
}

static void record(struct conversation *c, struct utterance window)
{
    const size_t count = window.frames.count, hop_size = HOP * sizeof(int16_t);
    size_t until = 0; /* frames before this one lie near speech */
    for (size_t ahead = 0; ahead < count + KEPT_PAUSE && c->room >= HOP; ahead++) {
        if (ahead < count && window.loud[ahead])
            until = ahead + KEPT_PAUSE + 1;
        if (ahead >= KEPT_PAUSE && ahead - KEPT_PAUSE < until) {
            keep(c, &c->record, c->window.data + (ahead - KEPT_PAUSE) * hop_size, hop_size);
            c->room -= HOP;
        }
    }
}

static void gather(struct conversation *c, struct utterance window, size_t start)
{
    if (!c->stretch.size)
        c->began = start + window.levels.first;
    c->spoke = start + window.levels.end;
    for (size_t t = 0; t < window.frames.count; t++) {
        if (window.loud[t]) {
            keep(c, &c->stretch, &window.frames.at[t], sizeof(struct frame));
            c->speech++;
        }
    }
}

bool conversation_sift(struct conversation *c, struct hearing *hearing, struct error *err)
{
    const struct utterance window = hearing_utterance(hearing);
    enum reason fault;
    if (c->starved)
        return FAIL_MEMORY(err);
    if (!quality_fault(&fault, window, c->bar, 0, c->set)) {
        gather(c, window, hearing->forgotten);
        record(c, window);
    } else if (fault != REASON_NO_INPUT && window.levels.loud >= c->fault_frames) {
        c->fault = fault;
        c->fault_frames = window.levels.loud;
    }
    if (c->room >= HOP)
        buffer_consume(&c->window, window.frames.count * HOP * sizeof(int16_t));
    else
        buffer_release(&c->window);
    hearing_forget(hearing, 0);
    return !c->starved || FAIL_MEMORY(err);
}

size_t conversation_silence_ms(const struct conversation *conversation,
                               const struct hearing *hearing)
{
    return (hearing->forgotten - conversation->spoke) * FRAME_MS;
}

enum reason conversation_excuse(const struct conversation *conversation)
{
    return conversation->speech > conversation->fault_frames ? REASON_TOO_SHORT
                                                             : conversation->fault;
}

void conversation_overhear(void *state, const int16_t *samples, size_t count)
{
    struct conversation *c = state;
    if (c->room >= HOP)
        keep(c, &c->window, samples, count * sizeof *samples);
}

struct samples conversation_recording(const void *state)
{
    const struct conversation *c = state;
    return (struct samples){(int16_t *)c->record.data, c->record.size / sizeof(int16_t)};
}

bool conversation_condense(struct samples *audio, unsigned ms, struct error *err)
{
    struct conversation c;
    struct hearing hearing;
    conversation_init(&c, NULL, QUALITY_USABLE, ms);
    hearing_init(&hearing, CEPSTRA_MEL);
    bool ok = true;
    for (size_t done = 0; ok && done < audio->count && c.room >= HOP;) {
        const size_t taken =
            frontend_write(&hearing.frontend, audio->data + done, audio->count - done, false);
        conversation_overhear(&c, audio->data + done, taken);
        done += taken;
        ok = hearing_read(&hearing, err) &&
             ((done < audio->count && hearing.frames.count < CONVERSATION_WINDOW) ||
              conversation_sift(&c, &hearing, err));
        conversation_next_stretch(&c);
    }
    /* With no speech, the start is left for the daemon to say what is wrong with it. */
    if (ok && c.record.size) {
        audio->count = c.record.size / sizeof *audio->data;
        memcpy(audio->data, c.record.data, c.record.size);
    }
    audio->count = MIN(audio->count, (size_t)ms * SAMPLES_PER_MS);
    hearing_free(&hearing);
    conversation_free(&c);
    return ok;
}
