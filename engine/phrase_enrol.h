/* Builds a pass-phrase voiceprint from its takes. */
#ifndef ENGINE_PHRASE_ENROL_H
#define ENGINE_PHRASE_ENROL_H

#include "engine/decoding.h"
#include "engine/model_set.h"

enum { MAX_TAKES = 5 };

/* Every take must have a loud frame. Release `out` also after a failure. */
bool phrase_enrol(struct voiceprint *out, const struct models *models, const char *phones,
                  const struct utterance *takes, size_t count, struct error *err);

#endif
