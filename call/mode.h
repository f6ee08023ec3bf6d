/* What a call is for. call.c hears the audio and decides when an utterance has ended; a mode says
 * what it was worth. Each mode is one file, with a constructor in call/call.h. */
#ifndef CALL_MODE_H
#define CALL_MODE_H

#include "call/call.h"
#include "engine/fingerprint.h"

struct appeal;

struct progress_report {
    bool complete;    /* all the expected words seem to have been said */
    size_t since;     /* frames since they ended, if noise hasn't hidden that */
    size_t undecided; /* frames that must pass before it is complete or decided, if known */
    bool weighed;     /* an early verdict has been considered */
    bool decided;     /* `outcome` is an early verdict */
    struct outcome outcome;
};

struct call_mode {
    /* Sees the utterance grow. May be NULL. */
    bool (*follow)(struct progress_report *out, void *state, struct utterance utterance,
                   struct error *err);
    /* Judges it as it stands. Unless it is accepted, the call may go on and ask again. */
    bool (*judge)(struct outcome *out, void *state, struct utterance utterance, struct error *err);
    /* The utterance was a false start, and a new one begins. May be NULL. */
    void (*restart)(void *state);
    /* What to store after an accept. May be NULL. */
    struct bytes (*adaptation)(const void *state);
    void (*release)(void *state);
    bool records; /* keep the audio for call_recording() */
    /* What to remember an accepted utterance by. May be NULL. */
    const struct probe *(*probe)(const void *state);
    /* Makes the case for a second opinion. `out` comes with the policy, and with the audio of the
     * utterance or of `recording`. May be NULL. */
    bool (*appeal)(struct appeal *out, void *state, struct utterance utterance, struct error *err);

    /* A mode that hears a whole conversation sets this in place of `follow` and `judge`. It sees
     * each block, keeps the hearing short, and must decide when `last`. */
    bool (*converse)(struct progress_report *out, void *state, struct hearing *hearing, bool last,
                     struct error *err);
    /* It may see the samples too, make its own recording, and have news for call_news(). */
    void (*overhear)(void *state, const int16_t *samples, size_t count);
    struct samples (*recording)(const void *state);
    bool (*news)(struct outcome *out, void *state);
};

/* Takes over `state`, also on failure. */
bool call_start(struct call **out, const struct call_mode *mode, void *state,
                const struct models *models, const struct policy *policy,
                struct audio_format format, struct error *err);

/* Replaces the outcome of a call that has one. */
void call_revise(struct call *call, struct outcome outcome);

/* For tools that show how a call was judged. Both belong to the call. */
void *call_state(struct call *call);
const struct hearing *call_hearing(const struct call *call);

#endif
