#include "engine/phrase_enrol.h"

#include "engine/adaptation.h"
#include "engine/spelling.h"
#include "engine/target_training.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROUNDS = 3,  /* of alignment, each with the models that the last one made */
    REACH = 2,   /* links each side that share a frame's evidence */
    FLEETING = 5 /* a stay, times STAY_SCALE, at or below which a link is dropped */
};

static void learn_stays(struct voiceprint *print, const struct alignment *takes, size_t count)
{
    print->voice.moments = (struct moments){0};
    for (size_t take = 0; take < count; take++)
        moments_blend(&print->voice.moments, &takes[take].moments, 1 / (float)count);
    size_t before = 0;
    for (size_t i = 0; i + 2 < print->chain.length; i++) {
        size_t end = 0;
        for (size_t take = 0; take < count; take++)
            end += takes[take].decoding.ends[i];
        const float stay = (float)((end - before) * STAY_SCALE) / (float)count;
        print->chain.links[1 + i].stay = (uint8_t)fminf(stay, UINT8_MAX);
        before = end;
    }
    print->voice.frames = (float)before / (float)count;
}

/* A state that the takes rush through doesn't fit this speaker, and no change to it could be
 * detected. Its neighbours inherit its frames, so no two neighbours go at once. */
static void drop_fleeting(struct chain *chain)
{
    struct link *links = chain->links;
    size_t kept = 1;
    bool dropped = false;
    for (size_t i = 1; i < chain->length; i++) {
        const bool last = i + 1 == chain->length;
        dropped = !dropped && !last && chain->length > 4 && links[i].stay <= FLEETING;
        if (dropped)
            links[kept - 1].pause |= links[i].pause;
        else
            links[kept++] = links[i];
    }
    chain->length = kept;
}

static void learn_sounds(struct voiceprint *print, struct alignment *takes, size_t count)
{
    for (size_t i = 0; i + 2 < print->chain.length; i++) {
        float sum[OUTLINE] = {0}, outline[OUTLINE], frames = 2; /* a prior of two frames at zero */
        for (struct alignment *take = takes; take < takes + count; take++) {
            struct decoding *decoding = &take->decoding;
            for (size_t t = i ? decoding->ends[i - 1] : 0; t < decoding->ends[i]; t++) {
                features_outline(outline, decoding->set->kind, decoding_features(decoding, t));
                for (size_t k = 0; k < OUTLINE; k++)
                    sum[k] += outline[k];
                frames++;
            }
        }
        for (size_t k = 0; k < OUTLINE; k++)
            print->chain.links[1 + i].sound[k] =
                (int8_t)lrintf(fmaxf(-127, fminf(SOUND_SCALE * sum[k] / frames, 127)));
    }
}

static bool learn_shifts(struct voiceprint *print, const struct phone_set *set,
                         struct alignment *takes, size_t count, struct error *err)
{
    const struct lessons lessons = {.takes = takes, .take_count = count, .reach = REACH};
    return adaptation_estimate(print, set, &lessons, err);
}

static bool align_takes(struct voiceprint *print, struct alignment *aligned,
                        const struct phone_set *set, const struct utterance *takes, size_t count,
                        struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        alignment_free(&aligned[i]);
        if (!alignment_run(&aligned[i], set, print, takes[i], SEARCH_VITERBI, NULL, err))
            return false;
    }
    learn_stays(print, aligned, count);
    return true;
}

static bool learn_embedding(struct voiceprint *print, const struct network *network,
                            const struct utterance *takes, size_t count, struct error *err)
{
    for (size_t take = 0; take < count; take++) {
        struct embedding embedding;
        if (!network_embed(&embedding, network, takes[take].frames, takes[take].loud, err))
            return false;
        for (size_t i = 0; i < EMBEDDING; i++)
            print->voice.embedding.at[i] += embedding.at[i];
    }
    embedding_normalise(&print->voice.embedding);
    return true;
}

static bool adapt_states(struct voiceprint *print, struct alignment *aligned,
                         const struct models *models, const struct utterance *takes, size_t count,
                         struct error *err)
{
    for (int round = 0; round < ROUNDS; round++) {
        if (round)
            drop_fleeting(&print->chain);
        if (!align_takes(print, aligned, models->phones, takes, count, err) ||
            !learn_shifts(print, models->phones, aligned, count, err))
            return false;
    }
    learn_sounds(print, aligned, count);
    return !models->network || learn_embedding(print, models->network, takes, count, err);
}

bool phrase_enrol(struct voiceprint *out, const struct models *models, const char *phones,
                  const struct utterance *takes, size_t count, struct error *err)
{
    struct alignment aligned[MAX_TAKES] = {0};
    *out = (struct voiceprint){.voice.textless = *phones ? 0 : 1};
    /* English phones are a poor background for other languages, and let impostors in. */
    if (models->whole_phrase && !*phones)
        return FAIL(err, ERROR_PRECONDITION, "a whole-phrase model set needs the phrase's text");
    bool ok = spelling_choose(&out->chain, models->phones, phones, takes, count, err);
    if (models->whole_phrase)
        ok = ok && align_takes(out, aligned, models->phones, takes, count, err) &&
             target_train(out, &models->spread, aligned, count, err);
    else
        ok = ok && adapt_states(out, aligned, models, takes, count, err);
    for (size_t i = 0; i < count; i++)
        alignment_free(&aligned[i]);
    return ok;
}
