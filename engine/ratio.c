#include "engine/ratio.h"

#include <math.h>

/* Nats a frame about the threshold, within which a sequential path doesn't stand unchecked. */
static const float close_margin = 1;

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

/* A lost target path errs toward rejection, but a lost background path toward acceptance. So the
 * background of every would-be accept is searched again, on its saved grid. */
static void widen(struct phrase *phrase)
{
    if (phrase->search == SEARCH_SEQUENTIAL &&
        fabsf(ratio(phrase) - phrase->threshold) < close_margin)
        search_path(phrase->target.ends, &phrase->target.grid, SEARCH_BEAM, NULL);
    if (ratio(phrase) > phrase->threshold - close_margin)
        decoding_search(&phrase->alignment.decoding, SEARCH_BEAM);
}

bool ratio_judge(struct evidence *out, struct phrase *phrase, struct utterance utterance,
                 struct error *err)
{
    const struct models *models = phrase->models;
    const bool sequential = phrase->search == SEARCH_SEQUENTIAL;
    struct alignment *alignment = &phrase->alignment;
    alignment_free(alignment);
    target_decoding_free(&phrase->target);
    if (!alignment_run(alignment, models->phones, phrase->print, utterance, phrase->search,
                       sequential ? tracker_path(&phrase->tracker) : NULL, err) ||
        !target_decoding_start(&phrase->target, &phrase->print->target, &models->spread,
                               &alignment->decoding, err))
        return false;
    target_search(phrase->target.ends, &phrase->target.grid, phrase->search,
                  phrase->target.timings);
    if (sequential || phrase->search == SEARCH_PAPER)
        widen(phrase);
    const float score = ratio(phrase);
    *out = (struct evidence){.who = score, .what = score, .frames = alignment->spoken};
    phrase->gaussians += alignment->gaussians + alignment->decoding.gaussians +
                         TARGET_MIXTURE * phrase->target.grid.evaluated;
    return true;
}
