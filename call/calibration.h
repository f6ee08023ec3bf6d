/* From the engine's evidence to a log-likelihood ratio, and from a false-accept rate to the
 * threshold on that ratio. Plain values: any thread may call. */
#ifndef CALL_CALIBRATION_H
#define CALL_CALIBRATION_H

#include "base/error.h"

#include <stddef.h>

struct calibration {
    double scale, offset; /* score = scale * evidence + offset, in natural-log units */
    /* The impostors' upper tail: a share p of them scores above origin + slope * probit(1 - p). */
    double tail_origin, tail_slope;
    /* For a second opinion alone: evidence = first score + weight * the network's likeness. */
    double weight;
    double network; /* models_network() of the set that it was fitted with, or 0 if unknown */
};

bool calibration_load(struct calibration *out, const char *path, struct error *err);
bool calibration_save(const struct calibration *calibration, const char *path, struct error *err);

/* ERROR_PRECONDITION if it was fitted with another network, whose evidence has another scale. */
bool calibration_suits(const struct calibration *calibration, unsigned network, struct error *err);

/* Fits to the evidence of labelled calls. */
bool calibration_fit(struct calibration *out, const float *targets, size_t target_count,
                     const float *impostors, size_t impostor_count, struct error *err);

/* The mean cross-entropy of labelled calls under a calibration, in nats. */
double calibration_loss(const struct calibration *calibration, const float *targets,
                        size_t target_count, const float *impostors, size_t impostor_count);

double calibration_score(const struct calibration *calibration, double evidence);

/* The evidence that a share `false_accept_rate` of impostors exceeds. */
double calibration_threshold(const struct calibration *calibration, double false_accept_rate);

#endif
