#include "engine/recogniser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In nats. Without it, phones are as short as their three states allow. */
static const float phone_cost = 8;

/* In speech, the best phone fits a strong frame this many nats better than silence does. */
static const float speech_margin = 5.3F;

/* One step of Viterbi over a loop of all phones and silence. `from` gets each state's way in. */
static void step(float scores[STATES], uint8_t from[STATES], const struct phone_set *set,
                 const struct features *x)
{
    float before[STATES], posteriors[MIXTURE];
    memcpy(before, scores, sizeof before);
    size_t best_exit = SILENCE;
    for (size_t s = PHONE_LENGTH - 1; s < SILENCE; s += PHONE_LENGTH)
        best_exit = before[s] > before[best_exit] ? s : best_exit;
    for (size_t s = 0; s < STATES; s++) {
        const bool first = s % PHONE_LENGTH == 0;
        const size_t previous = first ? best_exit : s - 1;
        const float entering = before[previous] - (first && s != SILENCE ? phone_cost : 0);
        from[s] = (uint8_t)(entering > before[s] ? previous : s);
        scores[s] = fmaxf(entering, before[s]) + (x ? phone_set_score(set, s, x, posteriors)
                                                  : s == SILENCE ? 0
                                                                 : -8);
    }
}

static void trace(struct chain *out, uint8_t (*from)[STATES], size_t frames)
{
    const struct link silence = {.state = SILENCE, .pause = true};
    size_t at = MAX_LINKS, state = SILENCE;
    out->links[--at] = silence;
    for (size_t t = frames; t-- > 0 && at > 1; state = from[t][state])
        if (state != SILENCE && from[t][state] != state)
            out->links[--at] = (struct link){.state = (uint8_t)state,
                                             .pause = state % PHONE_LENGTH == PHONE_LENGTH - 1};
    out->links[--at] = silence;
    out->length = MAX_LINKS - at;
    memmove(out->links, out->links + at, out->length * sizeof *out->links);
}

bool recogniser_spell(struct chain *out, float *score, const struct phone_set *set,
                      struct utterance utterance, struct error *err)
{
    const size_t frames = utterance.frames.count;
    *out = (struct chain){malloc(MAX_LINKS * sizeof *out->links), 0};
    uint8_t(*from)[STATES] = malloc((frames + 1) * sizeof *from);
    if (!out->links || !from) {
        free(from);
        return FAIL_MEMORY(err);
    }
    struct normaliser normaliser;
    normaliser_of_speech(&normaliser, set->kind, utterance.frames, utterance.loud);
    float scores[STATES];
    for (size_t s = 0; s < STATES; s++)
        scores[s] = s == SILENCE ? 0 : -1e9F;
    for (size_t t = 0; t < frames; t++) {
        struct features x;
        features_compute(&x, set->kind, utterance.frames, t);
        normaliser_apply(&normaliser, &x);
        step(scores, from[t], set, utterance.loud[t] ? &x : NULL);
    }
    step(scores, from[frames], set, NULL);
    *score = scores[SILENCE];
    trace(out, from, frames + 1);
    free(from);
    return true;
}

bool recogniser_hears_speech(const struct phone_set *set, struct utterance utterance)
{
    struct normaliser normaliser;
    normaliser_of_speech(&normaliser, set->kind, utterance.frames, utterance.loud);
    const size_t stride = utterance.levels.loud / 24 + 1; /* a sample of the frames is enough */
    const float strong = utterance.levels.speech - 15;
    float margin = 0, frames = 0, posteriors[MIXTURE];
    for (size_t t = 0, n = 0; t < utterance.frames.count; t++) {
        if (!utterance.loud[t] || utterance.frames.at[t].level < strong || n++ % stride)
            continue;
        struct features x;
        features_compute(&x, set->kind, utterance.frames, t);
        normaliser_apply(&normaliser, &x);
        float best = -INFINITY;
        for (size_t s = 1; s < SILENCE; s += PHONE_LENGTH)
            best = fmaxf(best, phone_set_score(set, s, &x, posteriors));
        margin += best - phone_set_score(set, SILENCE, &x, posteriors);
        frames++;
    }
    return margin > speech_margin * frames;
}
