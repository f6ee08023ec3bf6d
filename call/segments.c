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
    ROUNDS = 3, /* of reconsidering */
};

/* A false change does no harm if both sides then go to one speaker, so the detector is eager. */
static const struct wariness wariness = {.suspicion = 1, .enough = 3};

/* In nats: a turn is an earlier speaker's above the first, and a neighbour counts for the second.
 */
static const float returning = 1, staying = 1;

struct label {
    uint8_t sound, speaker;
};

struct piece {
    struct turn voice;
    size_t start, speaker;
};

struct segmenter {
    struct frames frames;
    struct label *labels; /* one for each frame */
    struct turns turns;
    struct piece *pieces;
    size_t piece_count;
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

/* Speakers change at pauses, so a piece ends at one where it can. */
static bool cut_pieces(struct segmenter *s, struct error *err)
{
    struct frame at[MOST_PIECE];
    struct frames speech = {at, 0};
    for (size_t t = 0, pause = 0; t < s->frames.count; t++) {
        struct piece *piece = &s->pieces[s->piece_count];
        piece->start = speech.count ? piece->start : t;
        pause = s->labels[t].sound == SOUND_SPEECH ? 0 : pause + 1;
        if (!pause)
            at[speech.count++] = s->frames.at[t];
        const bool paused = pause >= (speech.count < TURN_PIECE_FRAMES ? LEAST_PAUSE : 1) ||
                            t + 1 == s->frames.count;
        if (speech.count < (paused ? LEAST_PIECE : MOST_PIECE))
            continue;
        if (!turn_hear(&piece->voice, s->turns.models, speech, err))
            return false;
        s->piece_count++;
        speech.count = 0;
    }
    return true;
}

/* Gives the pieces from `start` up to `end` to an earlier speaker, or a new one. */
static void end_turn(struct segmenter *s, size_t start, size_t end)
{
    size_t speaker = s->speaker_count;
    float best = speaker < MOST_SPEAKERS ? returning : -INFINITY;
    for (size_t i = 0; i < s->speaker_count; i++) {
        const float score = turns_compare(&s->turns, &s->speakers[i], &s->turns.present);
        speaker = score > best ? i : speaker;
        best = fmaxf(score, best);
    }
    s->speaker_count += speaker == s->speaker_count;
    for (struct piece *piece = s->pieces + start; piece < s->pieces + end; piece++) {
        piece->speaker = speaker;
        turn_add(&s->speakers[speaker], &piece->voice);
    }
}

static void find_turns(struct segmenter *s)
{
    size_t start = 0;
    for (size_t i = 0; i < s->piece_count; i++) {
        if (turns_advance(&s->turns, &s->pieces[i].voice, i)) {
            end_turn(s, start, s->turns.suspect_at);
            start = s->turns.suspect_at;
            turns_hand_over(&s->turns);
        }
    }
    end_turn(s, start, s->piece_count);
}

/* Once the voices are known, a piece moves to the one that it fits best, leaning to its
 * neighbours'. That finds turns that were too short for the detector. */
static void reconsider(struct segmenter *s, struct piece *piece)
{
    turn_remove(&s->speakers[piece->speaker], &piece->voice);
    float best = -INFINITY;
    for (size_t i = 0; i < s->speaker_count; i++) {
        if (!s->speakers[i].frames)
            continue;
        const int neighbours = (piece > s->pieces && piece[-1].speaker == i) +
                               (piece + 1 < s->pieces + s->piece_count && piece[1].speaker == i);
        const float score =
            turns_compare(&s->turns, &s->speakers[i], &piece->voice) + staying * (float)neighbours;
        piece->speaker = score > best ? i : piece->speaker;
        best = fmaxf(score, best);
    }
    turn_add(&s->speakers[piece->speaker], &piece->voice);
}

static void label_speakers(struct segmenter *s)
{
    uint8_t numbers[MOST_SPEAKERS] = {0}, count = 0;
    find_turns(s);
    for (size_t i = 0; i < ROUNDS * s->piece_count; i++)
        reconsider(s, &s->pieces[i % s->piece_count]);
    for (size_t t = 0, i = 0; t < s->frames.count; t++) {
        i += i + 1 < s->piece_count && s->pieces[i + 1].start == t;
        uint8_t *number = &numbers[s->pieces[i].speaker];
        *number = *number ? *number : ++count;
        s->labels[t].speaker = s->labels[t].sound == SOUND_SPEECH ? *number : 0;
    }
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
    bool ok = turns_init(&s.turns, models, policy, wariness, err) &&
              hearing_of_recording(&hearing, models->phones->kind, audio, err);
    s.frames = hearing.frames;
    struct label *labels = s.labels = calloc(s.frames.count + 1, sizeof *s.labels);
    struct piece *pieces = s.pieces = calloc(s.frames.count / LEAST_PIECE + 1, sizeof *s.pieces);
    ok = ok && ((labels && pieces) || FAIL_MEMORY(err));
    if (ok)
        find_speech(&s, hearing.loud);
    ok = ok && cut_pieces(&s, err);
    if (ok)
        label_speakers(&s);
    ok = ok && join(out, &s, (unsigned)(audio.count / SAMPLES_PER_MS), err);
    free(pieces);
    free(labels);
    hearing_free(&hearing);
    return ok;
}
