/* Where the sound is, by level alone: which frames are worth decoding, and which are tones. */
#ifndef ENGINE_ACTIVITY_H
#define ENGINE_ACTIVITY_H

#include "engine/frontend.h"

/* Follows a stream. Zero is the initial state. */
struct activity {
    size_t seen;       /* frames examined */
    size_t tone_start; /* where the current run of steady peaks began */
    size_t tone_until; /* frames before this one still overlap a tone */
};

/* Examines the frames added since the last call, and marks tones, also among earlier frames. */
void activity_update(struct activity *activity, struct frames frames);

/* The first `dropped` frames are gone, and the rest have moved up. */
void activity_forget(struct activity *activity, size_t dropped);

/* A whole utterance's levels, in dB below full scale. */
struct levels {
    float noise, speech;
    size_t loud;       /* frames clearly above the noise */
    size_t clipped;    /* how many of them are clipped */
    size_t first, end; /* where they lie */
    size_t tones;
};

/* Sets `keep` for each loud frame and the few around it, but never for a tone or concealment. */
struct levels activity_select(bool *keep, struct frames frames);

#endif
