/* A chain laid against a call's frames: the grid that a search walks, and the path that it found.
 * The same structure serves segmentation, the target model and the background. */
#ifndef ENGINE_DECODING_H
#define ENGINE_DECODING_H

#include "engine/hearing.h"
#include "engine/search.h"
#include "engine/voiceprint.h"

struct decoding {
    const struct phone_set *set;
    const struct link *links;
    size_t length;
    const struct shift *shifts; /* NULL for the speaker-independent models */
    struct utterance utterance;
    const uint16_t *order; /* which frames to decode, with no pauses; NULL for all, with pauses */
    struct normaliser normaliser;
    bool rough; /* emit from each link's one enrolled sound, and leave the mixtures out */

    struct grid grid;
    uint16_t *ends;
    struct timing *timings;
    float *gains;     /* beside each evaluated cell, given both `order` and `shifts` */
    size_t gaussians; /* evaluated so far */
    size_t current;   /* the frame that the rest belongs to */
    int16_t outline[OUTLINE];
    bool has_outline;
    struct features x;
    float silence, plain; /* under the silence state and a unit Gaussian; NAN until needed */
};

/* A whole chain against a whole utterance. Set its normaliser, and then start it. */
struct decoding decoding_of(const struct phone_set *set, const struct voiceprint *print,
                            struct utterance utterance);

/* The decoding must not move afterwards. Release it also after a failure. */
bool decoding_start(struct decoding *decoding, size_t frames, struct error *err);
void decoding_free(struct decoding *decoding);

void decoding_search(struct decoding *decoding, enum search search);

/* Marks the loud frames that the path gives to phones. */
void decoding_speech(struct decoding *decoding, bool *speech);

/* What the speaker's shifts add to the log-likelihood of a cell that has been evaluated. */
float decoding_gain(struct decoding *decoding, size_t t, size_t link);

/* Frame t's normalised features, until the decoding is next used. */
const struct features *decoding_features(struct decoding *decoding, size_t t);

#endif
