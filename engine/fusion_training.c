#include "engine/fusion_training.h"

#include <libsvm/svm.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { MOST_OF_A_CLASS = 2000, CACHE_MEGABYTES = 32 };

/* Problem 2's C, summed over a class, so that the margin doesn't depend on the number of trials. */
#define CLASS_COST 500.0

/* libsvm's sparse row: the inputs, and a mark for the end. */
struct row {
    struct svm_node nodes[FUSION_INPUTS + 1];
};

struct sample {
    struct row rows[2 * MOST_OF_A_CLASS];
    struct svm_node *pointers[2 * MOST_OF_A_CLASS];
    double labels[2 * MOST_OF_A_CLASS];
    int count;
};

bool fusion_find_range(struct fusion_range *out, const struct fusion_example *examples,
                       size_t count, struct error *err)
{
    for (int input = 0; input < FUSION_INPUTS; input++) {
        out->low[input] = INFINITY;
        out->high[input] = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            out->low[input] = fmin(out->low[input], examples[i].inputs[input]);
            out->high[input] = fmax(out->high[input], examples[i].inputs[input]);
        }
        if (out->low[input] >= out->high[input])
            return FAIL(err, ERROR_INVALID, "the %s score is the same in all trials",
                        input == FUSION_VOICE ? "voice's" : "words'");
    }
    return true;
}

/* Returns how many it added. */
static int add_class(struct sample *sample, const struct fusion_range *range, bool target,
                     const struct fusion_example *examples, size_t count)
{
    size_t members = 0, seen = 0, added = 0;
    for (size_t i = 0; i < count; i++)
        members += examples[i].target == target;
    for (size_t i = 0; i < count; i++) {
        if (examples[i].target != target || seen++ * MOST_OF_A_CLASS < added * members)
            continue;
        struct svm_node *nodes = sample->rows[sample->count].nodes;
        for (int input = 0; input < FUSION_INPUTS; input++)
            nodes[input] =
                (struct svm_node){input + 1, fusion_map(range, input, examples[i].inputs[input])};
        nodes[FUSION_INPUTS].index = -1;
        sample->pointers[sample->count] = nodes;
        sample->labels[sample->count++] = target ? 1 : -1;
        added++;
    }
    return (int)added;
}

/* The model points into the sample. A linear machine's supports add up to one: equation 3. */
static bool copy_model(struct fusion *out, const struct svm_model *model, struct error *err)
{
    const bool linear = out->kernel.shape == FUSION_LINEAR;
    out->count = linear ? 1 : (size_t)model->l;
    out->supports = calloc(out->count, sizeof *out->supports);
    if (!out->supports)
        return FAIL_MEMORY(err);
    for (int i = 0; i < model->l; i++) {
        const double weight = model->sv_coef[0][i];
        struct support *support = &out->supports[linear ? 0 : i];
        support->weight = linear ? 1 : weight;
        for (int input = 0; input < FUSION_INPUTS; input++)
            support->at[input] += (linear ? weight : 1) * model->SV[i][input].value;
    }
    out->bias = -model->rho[0];
    return true;
}

static void say_nothing(const char *text)
{
    (void)text;
}

static void silence(void)
{
    svm_set_print_string_function(say_nothing);
}

/* Targets come first, since libsvm gives the first class that it meets the positive side. */
static bool solve(struct fusion *out, struct sample *sample, const struct fusion_example *examples,
                  size_t count, struct error *err)
{
    static const int kernel_types[FUSION_SHAPES] = {LINEAR, POLY, RBF};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, silence);
    const int targets = add_class(sample, &out->range, true, examples, count);
    const int impostors = add_class(sample, &out->range, false, examples, count);
    if (!targets || !impostors)
        return FAIL(err, ERROR_INVALID, "a fusion needs both targets and impostors");
    const struct fusion_kernel kernel = out->kernel;
    const struct svm_problem problem = {sample->count, sample->labels, sample->pointers};
    const struct svm_parameter parameter = {
        .svm_type = C_SVC,
        .kernel_type = kernel_types[kernel.shape],
        .degree = kernel.shape == FUSION_POLYNOMIAL ? (int)kernel.parameter : 0,
        .gamma = kernel.shape == FUSION_RBF ? 1 / (2 * kernel.parameter) : 1,
        .coef0 = 1,
        .cache_size = CACHE_MEGABYTES,
        .eps = 1e-3,
        .C = CLASS_COST,
        .nr_weight = 2,
        .weight_label = (int[]){1, -1},
        .weight = (double[]){1.0 / targets, 1.0 / impostors},
        .shrinking = 1,
    };
    const char *fault = svm_check_parameter(&problem, &parameter);
    if (fault)
        return FAIL(err, ERROR_INVALID, "libsvm: %s", fault);
    struct svm_model *model = svm_train(&problem, &parameter);
    const bool ok = copy_model(out, model, err);
    svm_free_and_destroy_model(&model);
    return ok;
}

bool fusion_train(struct fusion *out, struct fusion_kernel kernel,
                  const struct fusion_example *examples, size_t count, struct error *err)
{
    *out = (struct fusion){.kernel = kernel, .scale = 1};
    struct sample *sample = calloc(1, sizeof *sample);
    const bool ok = (sample || FAIL_MEMORY(err)) &&
                    fusion_find_range(&out->range, examples, count, err) &&
                    solve(out, sample, examples, count, err);
    free(sample);
    return ok;
}
