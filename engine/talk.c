#include "engine/talk.h"

#include "engine/model_set.h"

#include <stdlib.h>
#include <string.h>

bool talk_supported(const struct models *models, struct error *err)
{
    return models->network || FAIL(err, ERROR_PRECONDITION, "free speech needs a voice network");
}

bool talk_hear(struct talk *talk, const struct models *models, enum scorer scorer,
               struct frames stretch, struct error *err)
{
    (void)scorer;
    struct embedding embedding;
    bool *all = malloc(stretch.count);
    if (!all)
        return FAIL_MEMORY(err);
    const bool ok =
        network_embed(&embedding, models->network, stretch, memset(all, true, stretch.count), err);
    free(all);
    for (size_t i = 0; ok && i < EMBEDDING; i++)
        talk->sum.at[i] += (float)stretch.count * embedding.at[i];
    talk->frames += stretch.count;
    return ok;
}

void talk_voice(struct talk_voice *out, const struct talk *talk, const struct models *models,
                enum scorer scorer)
{
    (void)models, (void)scorer;
    out->embedding = talk->sum;
    embedding_normalise(&out->embedding);
}

float talk_compare(const struct talk_voice *a, const struct talk_voice *b,
                   const struct models *models, enum scorer scorer)
{
    (void)models, (void)scorer;
    return 10 * embedding_dot(&a->embedding, &b->embedding);
}
