#include "engine/cohort.h"

#include "engine/pack.h"

#include <stdlib.h>

enum { CODE_SCALE = INT16_MAX }; /* members are stored in 16 bits */

/* The calls' scatter is mixed with this much of a round one of the same size. The network has
 * heard the cohort, so their scatter understates a stranger's. */
static const float roundness = 0.5F;

bool cohort_read(struct cohort **out, struct bytes file, uint64_t network, struct error *err)
{
    struct reader reader = {file, false};
    uint64_t made_by;
    unpack_tag(&reader, "vivc");
    UNPACK(&reader, made_by);
    *out = NULL;
    if (!reader.failed && made_by != network)
        return true;
    struct cohort *cohort = *out = calloc(1, sizeof *cohort);
    if (!cohort)
        return FAIL_MEMORY(err);
    cohort->network = network;
    UNPACK(&reader, cohort->count);
    reader.failed |= cohort->count < 2 || cohort->count > COHORT_MOST;
    unpack_floats(&reader, cohort->mean.at, EMBEDDING);
    for (size_t row = 0; row < EMBEDDING; row++)
        unpack_floats(&reader, cohort->whitening[row].at, row + 1);
    for (size_t i = 0; !reader.failed && i < cohort->count; i++) {
        int16_t codes[EMBEDDING];
        UNPACK(&reader, codes);
        for (size_t d = 0; d < EMBEDDING; d++)
            cohort->members[i].at[d] = (float)codes[d] / CODE_SCALE;
    }
    return unpack_end(&reader, "cohort", err);
}

void cohort_write(const struct cohort *cohort, FILE *stream)
{
    fputs("vivc", stream);
    PACK(stream, cohort->network);
    PACK(stream, cohort->count);
    PACK(stream, cohort->mean);
    for (size_t row = 0; row < EMBEDDING; row++)
        fwrite(cohort->whitening[row].at, sizeof(float), row + 1, stream);
    for (size_t i = 0; i < cohort->count; i++) {
        int16_t codes[EMBEDDING];
        for (size_t d = 0; d < EMBEDDING; d++)
            codes[d] = (int16_t)lrintf(cohort->members[i].at[d] * CODE_SCALE);
        PACK(stream, codes);
    }
}

static struct embedding whiten(const struct cohort *cohort, struct embedding embedding)
{
    struct embedding whitened;
    for (size_t d = 0; d < EMBEDDING; d++)
        embedding.at[d] -= cohort->mean.at[d];
    for (size_t row = 0; row < EMBEDDING; row++)
        whitened.at[row] = embedding_dot(&cohort->whitening[row], &embedding);
    embedding_normalise(&whitened);
    return whitened;
}

/* ---- Training ---- */

static struct embedding mean_of(const struct embedding *items, size_t start, size_t end)
{
    struct embedding mean = {0};
    for (size_t i = start; i < end; i++)
        for (size_t d = 0; d < EMBEDDING; d++)
            mean.at[d] += items[i].at[d] / (float)(end - start);
    return mean;
}

static void measure_scatter(struct embedding scatter[EMBEDDING], const struct embedding *calls,
                            const size_t *starts, size_t speakers)
{
    float trace = 1e-6F;
    memset(scatter, 0, EMBEDDING * sizeof *scatter);
    for (size_t s = 0; s < speakers; s++) {
        const struct embedding mean = mean_of(calls, starts[s], starts[s + 1]);
        for (size_t i = starts[s]; i < starts[s + 1]; i++)
            for (size_t row = 0; row < EMBEDDING; row++)
                for (size_t d = 0; d <= row; d++)
                    scatter[row].at[d] +=
                        (calls[i].at[row] - mean.at[row]) * (calls[i].at[d] - mean.at[d]);
    }
    for (size_t d = 0; d < EMBEDDING; d++)
        trace += scatter[d].at[d];
    for (size_t d = 0; d < EMBEDDING; d++)
        scatter[d].at[d] += roundness * trace / EMBEDDING;
}

/* Turns the lower half of a covariance into the inverse of its Cholesky factor, in place. */
static void invert_root(struct embedding m[EMBEDDING])
{
    for (size_t row = 0; row < EMBEDDING; row++) {
        for (size_t column = 0; column <= row; column++) {
            float rest = m[row].at[column];
            for (size_t k = 0; k < column; k++)
                rest -= m[row].at[k] * m[column].at[k];
            m[row].at[column] = column < row ? rest / m[column].at[column] : sqrtf(rest);
        }
    }
    for (size_t row = 0; row < EMBEDDING; row++) {
        for (size_t column = 0; column <= row; column++) {
            float rest = column == row;
            for (size_t k = column; k < row; k++)
                rest -= m[row].at[k] * m[k].at[column];
            m[row].at[column] = rest / m[row].at[row];
        }
    }
}

void cohort_train(struct cohort *out, const struct embedding *calls, const size_t *starts,
                  size_t speakers)
{
    out->mean = mean_of(calls, 0, starts[speakers]);
    measure_scatter(out->whitening, calls, starts, speakers);
    invert_root(out->whitening);
    out->count = speakers < COHORT_MOST ? speakers : COHORT_MOST;
    for (size_t i = 0; i < out->count; i++) {
        const size_t s = i * speakers / out->count;
        out->members[i] = whiten(out, mean_of(calls, starts[s], starts[s + 1]));
    }
}

/* ---- Scoring ---- */

/* A floor that about COHORT_NEAREST of the scores reach, by bisection. */
static float nearest_floor(const float *scores, size_t count)
{
    float low = -1, high = 1;
    for (int round = 0; round < 14; round++) {
        const float middle = (low + high) / 2;
        unsigned above = 0;
        for (size_t i = 0; i < count; i++)
            above += scores[i] >= middle;
        *(above >= COHORT_NEAREST ? &low : &high) = middle;
    }
    return low;
}

void cohort_place(struct placed_embedding *out, const struct cohort *cohort,
                  const struct embedding *embedding)
{
    float scores[COHORT_MOST], count = 0, sum = 0, squares = 0;
    out->whitened = whiten(cohort, *embedding);
    for (size_t i = 0; i < cohort->count; i++)
        scores[i] = embedding_dot(&cohort->members[i], &out->whitened);
    const float floor = nearest_floor(scores, cohort->count);
    for (size_t i = 0; i < cohort->count; i++) {
        if (scores[i] >= floor) {
            count++;
            sum += scores[i];
            squares += scores[i] * scores[i];
        }
    }
    out->mean = sum / count;
    out->spread = sqrtf(fmaxf(squares / count - out->mean * out->mean, 1e-4F));
}

float cohort_compare(const struct placed_embedding *a, const struct placed_embedding *b)
{
    const float score = embedding_dot(&a->whitened, &b->whitened);
    return ((score - a->mean) / a->spread + (score - b->mean) / b->spread) / 2;
}
