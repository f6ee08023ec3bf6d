/* The inside of a model set, for the engine alone. */
#ifndef ENGINE_MODEL_SET_H
#define ENGINE_MODEL_SET_H

#include "engine/models.h"
#include "engine/phone_network.h"
#include "engine/voiceprint.h"

struct models {
    struct phone_set *phones;
    struct network *network;             /* may be NULL */
    struct phone_network *phone_network; /* may be NULL; no voiceprint depends on it */
    struct world *world;                 /* may be NULL; for free speech */
    struct cohort *cohort;               /* likewise */
    struct pretrained *pretrained;       /* may be NULL; it is no part of the folder */
    float gmm_weight; /* in the evidence of free speech, beside the network's 1 */
    uint64_t network_digest;
    bool whole_phrase;    /* targets are the paper's HMMs, not adapted phone states */
    struct spread spread; /* of those */
    char id[MODEL_ID_SIZE + 1];
    char *folder;
};

#endif
