/* GMM-UBM scoring. A voice is how MAP adaptation moves the UBM's means, in standard deviations and
 * end to end. To first order, the log-likelihood ratio of one voice's frames under another's model
 * is the dot product of the two, so no frame is evaluated twice. Any thread may call. */
#ifndef ENGINE_SUPERVECTOR_H
#define ENGINE_SUPERVECTOR_H

#include "engine/ubm.h"

enum {
    SUPERVECTOR = UBM_SIZE * MAX_FEATURES,
    NUISANCE_AXES = 16, /* along which lines and words move a voice; they are projected out */
    COHORT_AXES = 16,   /* along which the cohort's voices differ most */
    AXES = NUISANCE_AXES + COHORT_AXES,
};

/* Value i is step × codes[i]. */
struct coded_vector {
    int8_t codes[SUPERVECTOR];
    float step;
};

void vector_encode(struct coded_vector *out, const float values[SUPERVECTOR]);

/* What is known of voices at large: the file `ubm` of a model set. Immutable once read. */
struct world {
    struct ubm ubm;
    struct coded_vector axes[AXES]; /* orthonormal */
    /* The cohort, as what gives the variance of its scores against any voice: that along each of
     * its axes, and last what all other directions add. Their mean is a nuisance axis, so 0. */
    float variances[COHORT_AXES + 1];
};

/* Release it with free(), also after a failure. */
bool world_new(struct world **out, struct error *err);
bool world_read(struct world **out, struct bytes file, struct error *err);
void world_write(const struct world *world, FILE *stream);

/* The moves of the means. */
void supervector_adapt(float out[SUPERVECTOR], const struct ubm *ubm,
                       const struct ubm_statistics *statistics);

/* Scaled so that its length is 1 without the nuisance. */
struct supervector {
    struct coded_vector moves;
    float nuisance[NUISANCE_AXES];
    float spread; /* the standard deviation of the cohort's scores against it */
};

void supervector_make(struct supervector *out, const struct world *world,
                      const struct ubm_statistics *statistics);

/* The mean of the Z-normalised score, by `a`'s spread, and the T-normalised one, by `b`'s. */
float supervector_compare(const struct supervector *a, const struct supervector *b);

#endif
