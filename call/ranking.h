/* From a voice and a group's sketches to ranked candidates, and which of them match. Plain values:
 * any thread may call. */
#ifndef CALL_RANKING_H
#define CALL_RANKING_H

#include "call/calibration.h"
#include "engine/models.h"
#include "engine/sketch.h"

/* A model set's calibration for each kind of sketch. */
struct ranker {
    struct calibration of[SKETCH_KINDS];
};

/* Each is ERROR_PRECONDITION if the set can't search groups. The first asks for no calibration. */
bool ranker_supported(const struct models *models, struct error *err);
bool ranker_load(struct ranker *out, const struct models *models, struct error *err);
bool ranker_load_kind(struct ranker *out, const struct models *models, enum sketch_kind kind,
                      struct error *err);

/* The name of a kind's calibration in a model set's folder. */
const char *ranker_file(enum sketch_kind kind);

struct gallery {
    const struct sketch *sketches;
    size_t count;
    size_t members; /* how many of them hold a voice */
};

/* Those that match come first, and then the higher score. */
struct ranking {
    struct ranked {
        size_t index;
        float score; /* log-likelihood ratio of this one voice against a stranger's */
        bool matches;
    } at[NEAREST];
    size_t count;
};

/* At most a share `false_match_rate` of strangers match anyone, however large the gallery: each
 * member gets an equal part of that rate, which needs no independence among them. */
void ranker_rank(struct ranking *out, const struct ranker *ranker, struct gallery gallery,
                 const struct placed_embedding *voice, double false_match_rate);

#endif
