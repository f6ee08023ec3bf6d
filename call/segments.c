#include "call/segments.h"

#include "call/conversation.h"
#include "call/turns.h"
#include "engine/model_set.h"

#include <stdlib.h>

enum {
    LEAST_PAUSE = 30, /* frames; a shorter one belongs to the sound around it */
    LEAST_PIECE = TURN_PIECE_FRAMES / 2,
    MOST_PIECE = 3 * TURN_PIECE_FRAMES / 2,
    MOST_SPEAKERS = 32,
};

/* A turn is an earlier speaker's above this log-likelihood ratio. */
static const float returning = 1;

struct label {
    uint8_t sound, speaker;
};

struct segmenter {
    struct frames frames;
    struct label *labels; /* one for each frame */
    struct turns turns;
    size_t turn_start;
    struct turn speakers[MOST_SPEAKERS];
    size_t speaker_count;
};

/* Window by window, as in a call, since two speakers' lines differ in level and noise. */
static void find_speech(struct segmenter *s, bool *loud)
{
    for (size_t left = s->frames.count / CONVERSATION_WINDOW + 1, start = 0; left; left--) {
        const struct frames frames = {s->frames.at + start, (s->frames.count - start) / left};
        const struct utterance window = {frames, loud, activity_select(loud, frames)};
        enum reason fault = REASON_MATCH;
        quality_fault(&fault, window, QUALITY_USABLE, 0, s->turns.models->phones);
        const bool din = fault == REASON_NOT_SPEECH && !window.levels.loud && !window.levels.tones;
        for (size_t t = 0; t < frames.count; t++)
            s->labels[start + t].sound = loud[t] && fault != REASON_NOT_SPEECH ? SOUND_SPEECH
                                         : loud[t] || frames.at[t].tone || din ? SOUND_OTHER
                                                                               : SOUND_SILENCE;
        start += frames.count;
    }
}

static void end_turn(struct segmenter *s, size_t end)
{
    size_t speaker = s->speaker_count;
    float best = speaker < MOST_SPEAKERS ? returning : -INFINITY;
    for (size_t i = 0; i < s->speaker_count; i++) {
        const float score = turns_compare(&s->turns, &s->speakers[i], &s->turns.present);
        speaker = score > best ? i : speaker;
        best = fmaxf(score, best);
    }
    s->speaker_count += speaker == s->speaker_count;
    turn_add(&s->speakers[speaker], &s->turns.present);
    for (; s->turn_start < end; s->turn_start++)
        if (s->labels[s->turn_start].sound == SOUND_SPEECH)
            s->labels[s->turn_start].speaker = (uint8_t)(speaker + 1);
}

/* Speakers change at pauses, so a piece ends at one where it can. */
static bool find_turns(struct segmenter *s, struct error *err)
{
    struct frame at[MOST_PIECE];
    struct frames piece = {at, 0};
    for (size_t t = 0, began = 0, pause = 0; t < s->frames.count; t++) {
        const bool speech = s->labels[t].sound == SOUND_SPEECH;
        began = piece.count ? began : t;
        pause = speech ? 0 : pause + 1;
        if (speech)
            at[piece.count++] = s->frames.at[t];
        const bool paused = pause >= (piece.count < TURN_PIECE_FRAMES ? LEAST_PAUSE : 1) ||
                            t + 1 == s->frames.count;
        if (piece.count < (paused ? LEAST_PIECE : MOST_PIECE))
            continue;
        bool changed;
        if (!turns_hear(&changed, &s->turns, piece, began, err))
            return false;
        piece.count = 0;
        if (changed) {
            end_turn(s, s->turns.suspect_at);
            turns_hand_over(&s->turns);
        }
    }
    end_turn(s, s->frames.count);
    return true;
}

static bool alike(const struct segment *segment, struct label label)
{
    return segment->sound == label.sound && segment->speaker == label.speaker;
}

static bool join(struct segments *out, const struct segmenter *s, unsigned length_ms,
                 struct error *err)
{
    struct segment *at = out->at = calloc(s->frames.count + 1, sizeof *at);
    if (!at)
        return FAIL_MEMORY(err);
    for (size_t t = 0; t < s->frames.count; t++) {
        const struct label label = s->labels[t];
        const unsigned ms = (unsigned)t * FRAME_MS;
        if (at > out->at && at->sound == SOUND_SILENCE && alike(at - 1, label) &&
            ms - at->start_ms < LEAST_PAUSE * FRAME_MS)
            at--;
        if (!t || !alike(at, label))
            *(t ? ++at : at) = (struct segment){ms, ms, label.sound, label.speaker};
        at->end_ms = ms + FRAME_MS;
    }
    at->end_ms = length_ms;
    out->count = (size_t)(at - out->at) + 1;
    return true;
}

bool segments_find(struct segments *out, const struct models *models, const struct policy *policy,
                   struct samples audio, struct error *err)
{
    struct segmenter s = {0};
    struct hearing hearing = {0};
    *out = (struct segments){0};
    bool ok = turns_init(&s.turns, models, policy, err) &&
              hearing_of_recording(&hearing, models->phones->kind, audio, err) &&
              ((s.labels = calloc(hearing.frames.count + 1, sizeof *s.labels)) || FAIL_MEMORY(err));
    if (ok) {
        s.frames = hearing.frames;
        find_speech(&s, hearing.loud);
        ok = find_turns(&s, err) && join(out, &s, (unsigned)(audio.count / SAMPLES_PER_MS), err);
    }
    free(s.labels);
    hearing_free(&hearing);
    return ok;
}
