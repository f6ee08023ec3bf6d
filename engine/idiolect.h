/* Who a transcript sounds like: Garcia-Romero's equation 1 over word bigrams, T-normalised.
 *
 * The background is other speakers of the same site and language. Together they are the background
 * model, and one by one the T-norm cohort. It is immutable, and any thread may score against it. */
#ifndef ENGINE_IDIOLECT_H
#define ENGINE_IDIOLECT_H

#include "engine/bigrams.h"

/* In bigrams, of which a minute's talk has about 200. */
enum {
    IDIOLECT_MIN_HEARD = 30,
    IDIOLECT_MIN_ENROLLED = 200,
    IDIOLECT_AMPLE = 5000,
};

enum { BACKGROUND_MIN_OTHERS = 4, BACKGROUND_MAX_SPEAKERS = 128 };

/* One speaker's enrolled words. */
struct idiolect {
    int64_t id; /* tells them from the other speakers of a background */
    struct bigrams bigrams;
};

/* A background is made of the speakers of the greatest merit, the earliest first, and of none whose
 * merit is 0. Merit levels off, so that a full background seldom changes. */
unsigned idiolect_merit(size_t total);

struct background;

/* Copies what it needs of up to BACKGROUND_MAX_SPEAKERS. The result has one holder. */
bool background_new(struct background **out, const struct idiolect *speakers, size_t count,
                    struct error *err);
struct background *background_hold(struct background *background);
/* The last holder's release wipes it. Takes NULL. */
void background_release(struct background *background);

/* All zeros if there is too little text, or too small a background. */
struct idiolect_score {
    float ratio;      /* equation 1 */
    float normalised; /* near a standard normal variable for impostors, whatever the texts' sizes */
    float weight;     /* up to 1: how far apart texts of these sizes put targets and impostors */
};

/* The claimed speaker may or may not be in the background, with the same result. */
struct idiolect_score idiolect_score(const struct background *background,
                                     const struct idiolect *claimed, const struct bigrams *heard);

/* The score as a rough log-likelihood ratio, which fades to 0 with its weight: a fusion's input. */
float idiolect_evidence(struct idiolect_score score);

#endif
