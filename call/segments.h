/* A recording as speech, silence and other sound, with who speaks when. Any thread may call. */
#ifndef CALL_SEGMENTS_H
#define CALL_SEGMENTS_H

#include "base/bytes.h"
#include "call/policy.h"

enum sound_kind { SOUND_SILENCE, SOUND_SPEECH, SOUND_OTHER /* tones, music or noise */ };

struct segment {
    unsigned start_ms, end_ms;
    enum sound_kind sound;
    unsigned speaker; /* of speech, from 1 in order of appearance */
};

/* In order, with no gaps. */
struct segments {
    struct segment *at;
    size_t count;
};

/* The caller frees `out->at`, also after a failure. */
bool segments_find(struct segments *out, const struct models *models, const struct policy *policy,
                   struct samples audio, struct error *err);

#endif
