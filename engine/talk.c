#include "engine/talk.h"

#include "engine/model_set.h"

#include <stdlib.h>

bool talk_supported(const struct models *models, struct error *err)
{
    if (!models->network || !models->world || models->phones->kind != CEPSTRA_MEL)
        return FAIL(err, ERROR_PRECONDITION,
                    "free speech needs a model set with MFCC phones, a network and a UBM");
    return models->cohort || FAIL(err, ERROR_PRECONDITION,
                                  "the model set has no cohort for its network: make one with "
                                  "viv train --cohort");
}

bool talk_embed(struct embedding *out, const struct network *network, struct frames stretch,
                struct error *err)
{
    bool *all = malloc(stretch.count + 1);
    if (!all)
        return FAIL_MEMORY(err);
    const bool ok = network_embed(out, network, stretch, memset(all, true, stretch.count), err);
    free(all);
    return ok;
}

bool talk_hear(struct talk *talk, const struct models *models, enum scorer scorer,
               struct frames stretch, struct error *err)
{
    if (scorer != SCORER_GMM) {
        struct embedding embedding;
        if (!talk_embed(&embedding, models->network, stretch, err))
            return false;
        for (size_t i = 0; i < EMBEDDING; i++)
            talk->sum.at[i] += (float)stretch.count * embedding.at[i];
    }
    if (scorer != SCORER_NETWORK)
        ubm_gather(&talk->statistics, &talk->line, &models->world->ubm, stretch);
    talk->frames += stretch.count;
    return true;
}

void talk_voice(struct talk_voice *out, const struct talk *talk, const struct models *models,
                enum scorer scorer)
{
    out->frames = talk->frames;
    if (scorer != SCORER_NETWORK)
        supervector_make(&out->supervector, models->world, &talk->statistics);
    if (scorer != SCORER_GMM) {
        out->embedding = talk->sum;
        embedding_normalise(&out->embedding);
        cohort_place(&out->placed, models->cohort, &out->embedding);
    }
}

static float likeness(const struct talk_voice *a, const struct talk_voice *b, float gmm_weight,
                      enum scorer scorer)
{
    if (scorer == SCORER_NETWORK)
        return cohort_compare(&a->placed, &b->placed);
    const float gmm = supervector_compare(&a->supervector, &b->supervector);
    if (scorer == SCORER_GMM)
        return gmm;
    return (cohort_compare(&a->placed, &b->placed) + gmm_weight * gmm) / (1 + gmm_weight);
}

static float doublings(const struct talk_voice *voice, float usual_frames)
{
    return log2f(fmaxf((float)voice->frames / usual_frames, 1));
}

/* More speech sharpens a look-alike's likeness too. The best impostors gain up to this much with
 * each doubling on either side, and taking it off keeps one calibration true for all lengths. */
float talk_compare(const struct talk_voice *enrolled, const struct talk_voice *caller,
                   const struct models *models, enum scorer scorer)
{
    return likeness(enrolled, caller, models->gmm_weight, scorer) - 0.3F * doublings(caller, 700) -
           0.15F * doublings(enrolled, 2500);
}
