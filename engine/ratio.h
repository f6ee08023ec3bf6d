/* Figure 2's system, for model sets whose target is a whole-phrase HMM: the target and the
 * concatenated phone background are each decoded on a path of their own, and the evidence is
 * equation 7 per frame. */
#ifndef ENGINE_RATIO_H
#define ENGINE_RATIO_H

#include "engine/phrase.h"

/* phrase_judge() for such a set, once the tracker has seen the utterance end. */
bool ratio_judge(struct evidence *out, struct phrase *phrase, struct utterance utterance,
                 struct error *err);

/* The log-likelihood per frame of a path. */
float ratio_term(const uint16_t *ends, struct grid *grid);

#endif
