/* A voice as a group keeps it: a voiceprint's embedding, placed among the cohort, at one byte a
 * dimension, so that a search reads a quarter of the memory. Plain values: any thread may call. */
#ifndef ENGINE_SKETCH_H
#define ENGINE_SKETCH_H

#include "engine/cohort.h"

/* Strangers who say the same words sound more alike, so each kind has its own calibration. */
enum sketch_kind { SKETCH_NONE, SKETCH_PHRASE, SKETCH_FREE, SKETCH_KINDS };

/* All zeros is none. It is stored as it lies. */
struct sketch {
    int8_t at[EMBEDDING];
    float scale;        /* brings it to length 1 */
    float mean, spread; /* as in struct placed_embedding */
    uint32_t kind;
};

struct sketch sketch_make(const struct placed_embedding *voice, enum sketch_kind kind);

enum { NEAREST = 8 };

/* From the nearest down. */
struct neighbours {
    struct neighbour {
        size_t index;
        float evidence; /* cohort_compare(), but for rounding */
    } at[NEAREST];
    size_t count;
};

/* Finds the sketches of each kind that are nearest to a voice. */
void sketches_search(struct neighbours out[SKETCH_KINDS], const struct sketch *sketches,
                     size_t count, const struct placed_embedding *voice);

#endif
