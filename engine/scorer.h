/* What scores free speech. One alone is for comparisons, or for the least CPU. */
#ifndef ENGINE_SCORER_H
#define ENGINE_SCORER_H

enum scorer { SCORER_BOTH, SCORER_GMM, SCORER_NETWORK };

#endif
