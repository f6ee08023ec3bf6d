#include "engine/scorer.h"

#include <strings.h>

bool scorer_parse(enum scorer *out, const char *name, struct error *err)
{
    static const char *const names[] = {
        [SCORER_BOTH] = "both", [SCORER_GMM] = "gmm", [SCORER_NETWORK] = "network"};
    for (*out = SCORER_BOTH; *out <= SCORER_NETWORK; ++*out)
        if (!strcasecmp(name, names[*out]))
            return true;
    return FAIL(err, ERROR_INVALID, "the scorer is both, gmm or network, not \"%.40s\"", name);
}
