/* Figure 2's path through one utterance: segment it into speech and silence, normalise over the
 * speech, and decode the speech against the phrase's states. */
#ifndef ENGINE_ALIGNMENT_H
#define ENGINE_ALIGNMENT_H

#include "engine/decoding.h"

struct alignment {
    bool *speech; /* for each of the utterance's frames */
    uint16_t
        *order;    /* the speech frames; some repeat if there are fewer than the phrase's states */
    size_t spoken; /* how many there really are */
    float segmentation_score; /* of the forced path, in nats */
    struct moments moments;
    struct decoding decoding; /* of `order`, against the chain less its two silences */
    size_t gaussians;         /* that segmentation evaluated */
};

/* Segments with `search`, unless `segmented` already holds a path, and then decodes with `search`.
 * The utterance must have a loud frame. `out` must not move; release it also after a failure. */
bool alignment_run(struct alignment *out, const struct phone_set *set,
                   const struct voiceprint *print, struct utterance utterance, enum search search,
                   struct decoding *segmented, struct error *err);
void alignment_free(struct alignment *alignment);

#endif
