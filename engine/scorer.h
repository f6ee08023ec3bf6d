/* What scores free speech. One alone is for comparisons, or for the least CPU. */
#ifndef ENGINE_SCORER_H
#define ENGINE_SCORER_H

#include "base/error.h"

enum scorer { SCORER_BOTH, SCORER_GMM, SCORER_NETWORK };

bool scorer_parse(enum scorer *out, const char *name, struct error *err);

#endif
