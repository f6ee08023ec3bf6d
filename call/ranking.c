#include "call/ranking.h"

#include "engine/model_set.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *ranker_file(enum sketch_kind kind)
{
    return kind == SKETCH_FREE ? "calibration-groups-free" : "calibration-groups";
}

bool ranker_supported(const struct models *models, struct error *err)
{
    return (models->network && models->cohort) ||
           FAIL(err, ERROR_PRECONDITION,
                "groups need a model set with a voice network, and its cohort from viv train "
                "--cohort");
}

bool ranker_load_kind(struct ranker *out, const struct models *models, enum sketch_kind kind,
                      struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", models_folder(models), ranker_file(kind));
    if (calibration_load(&out->of[kind], path, err) &&
        calibration_suits(&out->of[kind], models_network(models), err))
        return true;
    err->code = ERROR_PRECONDITION;
    return FAIL_WITHIN(err, "groups need a calibration from viv eval-groups --fit");
}

bool ranker_load(struct ranker *out, const struct models *models, struct error *err)
{
    return ranker_supported(models, err) && ranker_load_kind(out, models, SKETCH_PHRASE, err) &&
           ranker_load_kind(out, models, SKETCH_FREE, err);
}

static int best_first(const void *a, const void *b)
{
    const struct ranked *x = a, *y = b;
    if (x->matches != y->matches)
        return y->matches - x->matches;
    if (x->score != y->score)
        return x->score < y->score ? 1 : -1;
    return (x->index > y->index) - (x->index < y->index);
}

void ranker_rank(struct ranking *out, const struct ranker *ranker, struct gallery gallery,
                 const struct placed_embedding *voice, double false_match_rate)
{
    struct neighbours nearest[SKETCH_KINDS];
    struct ranked all[SKETCH_KINDS * NEAREST];
    size_t count = 0;
    sketches_search(nearest, gallery.sketches, gallery.count, voice);
    for (size_t kind = 0; kind < SKETCH_KINDS; kind++) {
        if (!nearest[kind].count)
            continue;
        const struct calibration *calibration = &ranker->of[kind];
        const double threshold =
            calibration_threshold(calibration, false_match_rate / (double)gallery.members);
        for (size_t i = 0; i < nearest[kind].count; i++) {
            const struct neighbour it = nearest[kind].at[i];
            all[count++] =
                (struct ranked){it.index, (float)calibration_score(calibration, it.evidence),
                                it.evidence >= threshold};
        }
    }
    qsort(all, count, sizeof *all, best_first);
    out->count = count < NEAREST ? count : NEAREST;
    memcpy(out->at, all, out->count * sizeof *all);
}
