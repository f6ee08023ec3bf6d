/* One score from two: Garcia-Romero's equation 6, a support vector machine's distance from its
 * boundary. A fusion is immutable once made, and any thread may use it. */
#ifndef ENGINE_FUSION_H
#define ENGINE_FUSION_H

#include "base/error.h"

#include <stdio.h>

enum fusion_input { FUSION_VOICE, FUSION_WORDS, FUSION_INPUTS };

enum fusion_shape { FUSION_LINEAR, FUSION_POLYNOMIAL, FUSION_RBF, FUSION_SHAPES };

/* "linear", "polynomial", "rbf". */
extern const char *const fusion_shape_names[FUSION_SHAPES];

struct fusion_kernel {
    enum fusion_shape shape;
    double parameter; /* the polynomial's degree, or the Gaussian's variance */
};

struct support {
    double weight; /* the multiplier, with its class's sign */
    double at[FUSION_INPUTS];
};

/* The range that each input had in training, which is mapped to [0, 1]. */
struct fusion_range {
    double low[FUSION_INPUTS], high[FUSION_INPUTS];
};

struct fusion {
    struct fusion_kernel kernel;
    struct fusion_range range;
    struct support *supports;
    size_t count;
    double bias;
    double scale, offset; /* from equation 6 to a log-likelihood ratio */
};

/* An input's place in its range. What lies outside goes to the nearer end. */
double fusion_map(const struct fusion_range *range, enum fusion_input input, double value);

/* Equation 6. */
double fusion_distance(const struct fusion *fusion, double voice, double words);

/* The calibrated score, from the voice's log-likelihood ratio and the words' evidence and weight.
 * As the weight falls to 0, it becomes the voice's own. */
double fusion_score(const struct fusion *fusion, double voice, double words, double weight);

/* The file is JSON. Release `out` with fusion_free(), also after a failure. */
bool fusion_load(struct fusion *out, const char *path, struct error *err);
bool fusion_write(const struct fusion *fusion, FILE *stream, struct error *err);
void fusion_free(struct fusion *fusion);

#endif
