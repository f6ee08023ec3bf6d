#include "engine/talk_print.h"

#include "base/buffer.h"
#include "engine/fingerprint.h"
#include "engine/model_set.h"
#include "engine/pack.h"

#include <stdlib.h>

enum {
    LEAST_FRAMES = 100,   /* of speech in a recording */
    STRETCH_FRAMES = 800, /* at most */
    /* A call's probe is twice as long, so wherever a replay starts, it holds one whole piece. */
    PIECE_FRAMES = FINGERPRINT_FRAMES / 2,
    LEAST_STRONG = 50, /* frames in a piece: among so many pieces, fewer would match by chance */
};

static bool write_fingerprints(struct buffer *print, struct utterance whole)
{
    for (size_t t = 0; t + PIECE_FRAMES <= whole.frames.count; t += PIECE_FRAMES) {
        const struct utterance piece = {
            {whole.frames.at + t, PIECE_FRAMES}, whole.loud + t, whole.levels};
        struct probe probe;
        probe_make(&probe, piece, piece.loud);
        const struct bytes packed = fingerprint_packed(&probe.print);
        if (probe.strong >= LEAST_STRONG && !buffer_append(print, packed.data, packed.size))
            return false;
    }
    return true;
}

/* It moves the speech to the front of the hearing. */
static bool hear_speech(struct talk *talk, const struct models *models, struct hearing *hearing,
                        struct error *err)
{
    struct frames rest = frames_select(hearing->frames, hearing->loud);
    talk->line = (struct moments){0};
    if (rest.count < LEAST_FRAMES)
        return FAIL(err, ERROR_INVALID, "it holds under a second of speech");
    for (size_t left = (rest.count - 1) / STRETCH_FRAMES + 1; left; left--) {
        const struct frames stretch = {rest.at, rest.count / left};
        if (!talk_hear(talk, models, SCORER_BOTH, stretch, err))
            return false;
        rest = (struct frames){rest.at + stretch.count, rest.count - stretch.count};
    }
    return true;
}

/* Fingerprints go to `print`, unless it is NULL. */
static bool hear_takes(struct talk_voice *out, struct buffer *print, const struct models *models,
                       const struct samples *takes, size_t first, size_t end, struct error *err)
{
    struct talk talk = {0};
    if (!talk_supported(models, err))
        return false;
    for (size_t i = first; i < end; i++) {
        struct hearing hearing;
        bool ok = hearing_of_recording(&hearing, models->phones->kind, takes[i], err);
        if (ok && print)
            ok = write_fingerprints(print, hearing_utterance(&hearing)) || FAIL_MEMORY(err);
        ok = ok && hear_speech(&talk, models, &hearing, err);
        hearing_free(&hearing);
        if (!ok)
            return FAIL_WITHIN(err, "take %zu", i + 1);
    }
    talk_voice(out, &talk, models, SCORER_BOTH);
    return true;
}

bool talk_takes_compare(float *evidence, const struct models *models, const struct samples *takes,
                        size_t count, struct error *err)
{
    struct talk_voice earlier, latest;
    if (!hear_takes(&earlier, NULL, models, takes, 0, count, err) ||
        !hear_takes(&latest, NULL, models, takes, count, count + 1, err))
        return false;
    *evidence = talk_compare(&earlier, &latest, models, SCORER_BOTH);
    return true;
}

/* The voice comes last, after fingerprints that are written as each take is heard. */
bool talk_print_build(struct bytes *out, const struct models *models, const struct samples *takes,
                      size_t count, struct error *err)
{
    struct buffer print = {0};
    struct talk_voice voice;
    const bool ok =
        ((buffer_append(&print, "vivt", 4) && buffer_append(&print, models->id, MODEL_ID_SIZE)) ||
         FAIL_MEMORY(err)) &&
        hear_takes(&voice, &print, models, takes, 0, count, err) &&
        (buffer_append(&print, &voice, sizeof voice) || FAIL_MEMORY(err));
    if (ok)
        *out = (struct bytes){print.data, print.size};
    else
        buffer_release(&print);
    return ok;
}

/* Scores are divided by the two spreads. */
static bool consistent(const struct talk_voice *voice)
{
    const struct supervector *vector = &voice->supervector;
    const struct placed_embedding *placed = &voice->placed;
    return plausible(&vector->moves.step, 1) && plausible(vector->nuisance, NUISANCE_AXES) &&
           plausible(voice->embedding.at, EMBEDDING) && plausible(placed->whitened.at, EMBEDDING) &&
           plausible((const float[]){placed->mean, placed->spread, vector->spread}, 3) &&
           fminf(placed->spread, vector->spread) > 1e-6F;
}

bool talk_print_unpack(struct talk_print *out, struct bytes packed, const struct models *models,
                       struct error *err)
{
    struct reader reader = {packed, false};
    char made_by[MODEL_ID_SIZE];
    out->pretrained = unpack_pretrained(&reader);
    unpack_tag(&reader, "vivt");
    UNPACK(&reader, made_by);
    if (!reader.failed && memcmp(made_by, models->id, sizeof made_by) != 0)
        return FAIL(err, ERROR_PRECONDITION, "the voiceprint was made with other models");
    if (reader.rest.size < sizeof out->voice)
        return FAIL(err, ERROR_CORRUPT, "damaged voiceprint");
    out->takes = (struct bytes){reader.rest.data, reader.rest.size - sizeof out->voice};
    reader.rest = (struct bytes){reader.rest.data + out->takes.size, sizeof out->voice};
    UNPACK(&reader, out->voice);
    reader.failed |= !consistent(&out->voice);
    return unpack_end(&reader, "voiceprint", err);
}

bool talk_print_embedding(struct embedding *out, struct bytes packed, const struct models *models,
                          struct error *err)
{
    struct talk_print print;
    if (!talk_print_unpack(&print, packed, models, err))
        return false;
    *out = print.voice.embedding;
    return true;
}
