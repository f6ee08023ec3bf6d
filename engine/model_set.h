/* The inside of a model set, for the engine alone. */
#ifndef ENGINE_MODEL_SET_H
#define ENGINE_MODEL_SET_H

#include "engine/models.h"
#include "engine/voiceprint.h"

struct models {
    struct phone_set *phones;
    struct network *network; /* may be NULL */
    char id[MODEL_ID_SIZE + 1];
    char *folder;
};

#endif
