#include "engine/ubm.h"

static const float negligible = 0.02F; /* a posterior */

void ubm_compile(struct ubm *ubm)
{
    ubm->kernels = kernels_best();
    for (size_t group = 0; group < UBM_GROUPS; group++)
        state_compile(&ubm->compiled[group], &ubm->groups[group], MAX_FEATURES);
}

void ubm_write(const struct ubm *ubm, FILE *stream)
{
    PACK(stream, ubm->log_weights);
    PACK(stream, ubm->groups);
}

void ubm_read(struct ubm *out, struct reader *reader)
{
    unpack_floats(reader, out->log_weights, UBM_GROUPS);
    unpack_floats(reader, (float *)out->groups, sizeof out->groups / (sizeof(float)));
    for (size_t k = 0; k < UBM_SIZE; k++)
        for (size_t d = 0; d < MAX_FEATURES; d++)
            reader->failed |= !(ubm_gaussian(out, k)->variance[d] > 0);
    ubm_compile(out);
}

/* Leaves the posteriors within each group, and each group's likelihood over the best one's. */
static void evaluate(float shares[UBM_GROUPS], float within[UBM_GROUPS][MIXTURE],
                     const struct ubm *ubm, const struct features *x)
{
    float best = -INFINITY;
    for (size_t group = 0; group < UBM_GROUPS; group++) {
        const struct state *state = &ubm->compiled[group];
        shares[group] =
            ubm->log_weights[group] + ubm->kernels->mixture(within[group], state->constants,
                                                            state->terms, x->at, MAX_FEATURES);
        best = shares[group] > best ? shares[group] : best;
    }
    for (size_t group = 0; group < UBM_GROUPS; group++)
        shares[group] = shares[group] - best > logf(negligible) ? expf(shares[group] - best) : 0;
}

void ubm_posteriors(float out[UBM_GROUPS][MIXTURE], const struct ubm *ubm, const struct features *x)
{
    float shares[UBM_GROUPS];
    evaluate(shares, out, ubm, x);
    for (size_t group = 0; group < UBM_GROUPS; group++)
        for (size_t k = 0; k < MIXTURE; k++)
            out[group][k] *= shares[group];
}

struct choice {
    float posterior;
    uint32_t gaussian;
};

/* Leaves the best at the front of `top`, and returns how many they are. */
static size_t choose_top(struct choice top[UBM_SIZE], const struct ubm *ubm,
                         const struct features *x)
{
    float shares[UBM_GROUPS], within[UBM_GROUPS][MIXTURE];
    evaluate(shares, within, ubm, x);
    size_t count = 0;
    for (uint32_t group = 0; group < UBM_GROUPS; group++) {
        for (uint32_t k = 0; shares[group] > 0 && k < MIXTURE; k++) {
            top[count] = (struct choice){shares[group] * within[group][k], group * MIXTURE + k};
            count += top[count].posterior > negligible;
        }
    }
    for (size_t i = 1; count > UBM_TOP && i < count; i++) {
        const struct choice choice = top[i];
        size_t at = i;
        for (; at > 0 && top[at - 1].posterior < choice.posterior; at--)
            top[at] = top[at - 1];
        top[at] = choice;
    }
    return count < UBM_TOP ? count : UBM_TOP;
}

static void add_frame(struct ubm_statistics *restrict statistics, const struct ubm *ubm,
                      const struct features *restrict x)
{
    struct choice top[UBM_SIZE];
    const size_t count = choose_top(top, ubm, x);
    float total = 0;
    for (size_t i = 0; i < count; i++)
        total += top[i].posterior;
    for (size_t i = 0; i < count; i++) {
        const float share = top[i].posterior / total;
        float *sum = statistics->sum[top[i].gaussian];
        statistics->count[top[i].gaussian] += share;
        for (size_t d = 0; d < MAX_FEATURES; d++)
            sum[d] += share * x->at[d];
    }
}

void ubm_gather(struct ubm_statistics *statistics, struct moments *line, const struct ubm *ubm,
                struct frames stretch)
{
    struct features x;
    struct normaliser normaliser;
    for (size_t t = 0; t < stretch.count; t++) {
        features_compute(&x, CEPSTRA_MEL, stretch, t);
        moments_add(line, &x);
    }
    normaliser_fit(&normaliser, CEPSTRA_MEL, line);
    for (size_t t = 0; t < stretch.count; t++) {
        features_compute(&x, CEPSTRA_MEL, stretch, t);
        normaliser_apply(&normaliser, &x);
        add_frame(statistics, ubm, &x);
    }
}
