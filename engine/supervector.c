#include "engine/supervector.h"

#include <stdlib.h>

static const float relevance = 4; /* frames that the UBM's own mean counts for */

void vector_encode(struct coded_vector *restrict out, const float values[restrict SUPERVECTOR])
{
    float greatest[MAX_FEATURES] = {0}, most = 1e-9F;
    for (size_t i = 0; i < SUPERVECTOR; i += MAX_FEATURES)
        for (size_t d = 0; d < MAX_FEATURES; d++)
            greatest[d] = fabsf(values[i + d]) > greatest[d] ? fabsf(values[i + d]) : greatest[d];
    for (size_t d = 0; d < MAX_FEATURES; d++)
        most = fmaxf(most, greatest[d]);
    const float scale = INT8_MAX / most;
    out->step = 1 / scale;
    for (size_t i = 0; i < SUPERVECTOR; i++)
        out->codes[i] = (int8_t)(values[i] * scale + copysignf(0.5F, values[i]));
}

static float dot(const struct coded_vector *a, const struct coded_vector *b)
{
    int32_t sum = 0;
    for (size_t i = 0; i < SUPERVECTOR; i++)
        sum += a->codes[i] * b->codes[i];
    return (float)sum * a->step * b->step;
}

bool world_new(struct world **out, struct error *err)
{
    *out = aligned_alloc(_Alignof(struct world), sizeof **out);
    return (*out && memset(*out, 0, sizeof **out)) || FAIL_MEMORY(err);
}

bool world_read(struct world **out, struct bytes file, struct error *err)
{
    if (!world_new(out, err))
        return false;
    struct world *world = *out;
    struct reader reader = {file, false};
    unpack_tag(&reader, "vivu");
    ubm_read(&world->ubm, &reader);
    for (size_t i = 0; i < AXES; i++) {
        UNPACK(&reader, world->axes[i].codes);
        unpack_floats(&reader, &world->axes[i].step, 1);
    }
    unpack_floats(&reader, world->variances, COUNT(world->variances));
    for (size_t i = 0; i < COUNT(world->variances); i++)
        reader.failed |= !(world->variances[i] > 0);
    return unpack_end(&reader, "UBM", err);
}

void world_write(const struct world *world, FILE *stream)
{
    fputs("vivu", stream);
    ubm_write(&world->ubm, stream);
    PACK(stream, world->axes);
    PACK(stream, world->variances);
}

void supervector_adapt(float out[restrict SUPERVECTOR], const struct ubm *ubm,
                       const struct ubm_statistics *statistics)
{
    for (size_t k = 0; k < UBM_SIZE; k++, out += MAX_FEATURES) {
        const struct gaussian *g = ubm_gaussian(ubm, k);
        const float count = statistics->count[k];
        for (size_t d = 0; d < MAX_FEATURES; d++)
            out[d] = (statistics->sum[k][d] - count * g->mean[d]) /
                     ((count + relevance) * sqrtf(g->variance[d]));
    }
}

void supervector_make(struct supervector *out, const struct world *world,
                      const struct ubm_statistics *statistics)
{
    float moves[SUPERVECTOR], along[AXES];
    supervector_adapt(moves, &world->ubm, statistics);
    vector_encode(&out->moves, moves);
    float square = dot(&out->moves, &out->moves);
    for (size_t i = 0; i < AXES; i++) {
        along[i] = dot(&out->moves, &world->axes[i]);
        square -= i < NUISANCE_AXES ? along[i] * along[i] : 0;
    }
    const float scale = 1 / sqrtf(fmaxf(square, 1e-6F));
    float variance = world->variances[COHORT_AXES];
    out->moves.step *= scale;
    for (size_t i = 0; i < AXES; i++)
        along[i] *= scale;
    memcpy(out->nuisance, along, sizeof out->nuisance);
    for (size_t i = 0; i < COHORT_AXES; i++)
        variance += world->variances[i] * along[NUISANCE_AXES + i] * along[NUISANCE_AXES + i];
    out->spread = sqrtf(variance);
}

float supervector_compare(const struct supervector *a, const struct supervector *b)
{
    float score = dot(&a->moves, &b->moves);
    for (size_t i = 0; i < NUISANCE_AXES; i++)
        score -= a->nuisance[i] * b->nuisance[i];
    return (score / a->spread + score / b->spread) / 2;
}
