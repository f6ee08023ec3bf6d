/* The speaker-independent phone HMMs, and the chains of their states that spell a phrase.
 *
 *     ┌─┐    ┌─┐  ┌─┐  ┌─┐        ┌─┐  ┌─┐  ┌─┐        ┌─┐
 *     ▼ │    ▼ │  ▼ │  ▼ │        ▼ │  ▼ │  ▼ │        ▼ │
 *   silence ─▶ G0 ─▶ G1 ─▶ G2 ─▶ … OW0 ─▶ OW1 ─▶ OW2* ─▶ … silence
 *
 * A link marked * ends a word and may pause: it emits as silence wherever silence fits better. The
 * chain so needs no optional states, and change detection can walk it. */
#ifndef ENGINE_PHONES_H
#define ENGINE_PHONES_H

#include "engine/state.h"

enum {
    PHONES = 39,
    PHONE_LENGTH = 3,
    SILENCE = PHONES * PHONE_LENGTH, /* a state's number is 3 × its phone + its place */
    STATES = SILENCE + 1,
};

/* Immutable once loaded or trained, and then shared by threads. */
struct phone_set {
    struct state states[STATES];
    struct gaussians gaussians[STATES];
    float duration[STATES]; /* mean stay in frames */
    enum cepstra_kind kind;
    size_t dimensions;
    const struct kernels *kernels;
};

/* Release a set with free(). */
bool phone_set_new(struct phone_set **out, enum cepstra_kind kind, struct error *err);
void phone_set_compile(struct phone_set *set);

static inline float phone_set_score(const struct phone_set *set, size_t state,
                                    const struct features *x, float posteriors[MIXTURE])
{
    return set->kernels->mixture(posteriors, set->states[state].constants, set->states[state].terms,
                                 x->at, set->dimensions);
}

/* The ARPAbet symbol of a state's phone, or "sil". */
const char *phone_name(size_t state);

enum { STAY_SCALE = 4, SOUND_SCALE = 32 };

struct link {
    uint8_t state, pause;
    /* The rest is learnt at enrolment, and zero before. */
    uint8_t stay; /* mean frames, times STAY_SCALE */
    uint8_t shifts;
    uint16_t first_shift;
    int8_t sound[OUTLINE]; /* the mean of its frames' outlines, times SOUND_SCALE */
};

struct chain {
    struct link *links; /* the owner frees it */
    size_t length;
};

/* Reads the notation of lexicon_transcribe(). Word i takes its pronunciation `choices[i]`, or its
 * last if it has fewer; with NULL, every word takes its first. */
bool chain_parse(struct chain *out, const char *phones, const uint8_t *choices, struct error *err);

#endif
