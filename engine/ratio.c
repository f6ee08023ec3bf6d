#include "engine/ratio.h"

#include "engine/recogniser.h"

/* Nats a frame about the threshold, within which a sequential path doesn't stand unchecked. */
static const float close_below = 3, close_above = 0.5F;

float ratio_term(const uint16_t *ends, struct grid *grid)
{
    return path_score(ends, grid) / (float)grid->frames;
}

static float ratio(struct phrase *phrase)
{
    struct decoding *background = &phrase->alignment.decoding;
    return ratio_term(phrase->target.ends, &phrase->target.grid) -
           ratio_term(background->ends, &background->grid); /* (7) */
}

static bool decode(struct phrase *phrase, struct utterance utterance, enum search search,
                   struct error *err)
{
    const struct models *models = phrase->models;
    struct alignment *alignment = &phrase->alignment;
    struct target_decoding *target = &phrase->target;
    alignment_free(alignment);
    target_decoding_free(target);
    if (!alignment_run(alignment, models->phones, phrase->print, utterance, search,
                       search == SEARCH_SEQUENTIAL ? tracker_path(&phrase->tracker) : NULL, err) ||
        !target_decoding_start(target, &phrase->print->target, &models->spread,
                               &alignment->decoding, err))
        return false;
    target_search(target->ends, &target->grid, search, target->timings);
    /* A lost background path errs toward acceptance, so no accept rests on a detector's. */
    if ((search == SEARCH_SEQUENTIAL || search == SEARCH_PAPER) &&
        ratio(phrase) >= phrase->threshold)
        decoding_search(&alignment->decoding, SEARCH_BEAM);
    phrase->gaussians += alignment->gaussians + alignment->decoding.gaussians +
                         TARGET_MIXTURE * target->grid.evaluated;
    return true;
}

bool ratio_judge(struct evidence *out, struct phrase *phrase, struct utterance utterance,
                 struct error *err)
{
    if (!decode(phrase, utterance, phrase->search, err))
        return false;
    const float lead = ratio(phrase) - phrase->threshold;
    if (phrase->search == SEARCH_SEQUENTIAL && lead > -close_below && lead < close_above &&
        !decode(phrase, utterance, SEARCH_BEAM, err))
        return false;
    const float score = ratio(phrase);
    *out = (struct evidence){.who = score, .what = score, .frames = phrase->alignment.spoken};
    /* The ratio of two models that both fit badly means nothing. */
    if (score >= phrase->threshold && !recogniser_hears_speech(phrase->models->phones, utterance))
        out->what = phrase->threshold - close_below;
    return true;
}
