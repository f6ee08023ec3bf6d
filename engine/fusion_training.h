/* Fitting a fusion's support vector machine with libsvm: the paper's problem 2. Any thread may
 * call. */
#ifndef ENGINE_FUSION_TRAINING_H
#define ENGINE_FUSION_TRAINING_H

#include "engine/fusion.h"

struct fusion_example {
    double inputs[FUSION_INPUTS];
    bool target;
};

/* The range of the examples' inputs. It fails if one of them never varies. */
bool fusion_find_range(struct fusion_range *out, const struct fusion_example *examples,
                       size_t count, struct error *err);

/* Both classes weigh the same. Of a class with thousands of examples, an even sample is used. The
 * scale is left at 1. Release `out` with fusion_free(), also after a failure. */
bool fusion_train(struct fusion *out, struct fusion_kernel kernel,
                  const struct fusion_example *examples, size_t count, struct error *err);

#endif
