#include "engine/sketch.h"

#include <assert.h>
#include <math.h>

/* Finer than a sketch, at no cost: vector units multiply 16-bit pairs. */
enum { VOICE_SCALE = 8192 };

static_assert(1LL * EMBEDDING * INT8_MAX * VOICE_SCALE <= INT32_MAX, "a dot product fits");

struct sketch sketch_make(const struct placed_embedding *voice, enum sketch_kind kind)
{
    const struct embedding *embedding = &voice->whitened;
    struct sketch sketch = {.mean = voice->mean, .spread = voice->spread, .kind = kind};
    float largest = 1e-20F, squares = 1e-20F;
    for (size_t i = 0; i < EMBEDDING; i++)
        largest = fmaxf(largest, fabsf(embedding->at[i]));
    for (size_t i = 0; i < EMBEDDING; i++) {
        sketch.at[i] = (int8_t)lrintf(embedding->at[i] / largest * INT8_MAX);
        squares += (float)(sketch.at[i] * sketch.at[i]);
    }
    sketch.scale = 1 / sqrtf(squares);
    return sketch;
}

static int32_t dot(const int8_t *restrict sketch, const int16_t *restrict voice)
{
    int32_t sum = 0;
    for (size_t i = 0; i < EMBEDDING; i++)
        sum += (int16_t)sketch[i] * voice[i];
    return sum;
}

static void offer(struct neighbours *nearest, struct neighbour next)
{
    if (nearest->count == NEAREST && next.evidence <= nearest->at[NEAREST - 1].evidence)
        return;
    size_t place = nearest->count < NEAREST ? nearest->count++ : NEAREST - 1;
    for (; place > 0 && nearest->at[place - 1].evidence < next.evidence; place--)
        nearest->at[place] = nearest->at[place - 1];
    nearest->at[place] = next;
}

void sketches_search(struct neighbours out[SKETCH_KINDS], const struct sketch *sketches,
                     size_t count, const struct placed_embedding *voice)
{
    int16_t fixed[EMBEDDING];
    for (size_t i = 0; i < EMBEDDING; i++)
        fixed[i] = (int16_t)lrintf(voice->whitened.at[i] * VOICE_SCALE);
    for (size_t kind = 0; kind < SKETCH_KINDS; kind++)
        out[kind].count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct sketch *it = &sketches[i];
        if (it->kind == SKETCH_NONE)
            continue;
        const float cosine = (float)dot(it->at, fixed) * it->scale / VOICE_SCALE;
        const float evidence =
            ((cosine - it->mean) / it->spread + (cosine - voice->mean) / voice->spread) / 2;
        offer(&out[it->kind], (struct neighbour){i, evidence});
    }
}
