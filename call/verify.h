/* What the modes that verify a voice share: from the engine's evidence to a verdict and its reason.
 * A mode's state starts with one, and it must not move. */
#ifndef CALL_VERIFY_H
#define CALL_VERIFY_H

#include "call/mode.h"
#include "engine/phrase.h"

struct verification {
    struct policy policy;
    float carried;
    struct voiceprint enrolled;
    struct bytes pretrained; /* as from unpack_pretrained() */
    struct phrase phrase;
    struct evidence evidence; /* behind the last scored outcome */
    size_t judged;            /* frames that it rests on */
    /* Finds the evidence. It is phrase_judge() unless the mode sets another. */
    bool (*weigh)(struct evidence *out, struct verification *v, struct utterance utterance,
                  struct error *err);
};

/* `out` must be zero. Release it also after a failure. */
bool verification_init(struct verification *out, const struct models *models,
                       const struct policy *policy, const struct claim *claim, struct error *err);
void verification_free(struct verification *v);

/* As in struct call_mode. */
bool verification_follow(struct progress_report *out, void *state, struct utterance utterance,
                         struct error *err);
bool verification_judge(struct outcome *out, void *state, struct utterance utterance,
                        struct error *err);
void verification_restart(void *state);

/* All of an appeal but `second` and `barred`. */
void verification_appeal(struct appeal *out, const struct verification *v);

#endif
