#include "engine/fusion.h"

#include "base/text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 4 << 20, MAX_DEGREE = 10 };

const char *const fusion_shape_names[FUSION_SHAPES] = {"linear", "polynomial", "rbf"};

double fusion_map(const struct fusion_range *range, enum fusion_input input, double value)
{
    return fmin(1, fmax(0, (value - range->low[input]) / (range->high[input] - range->low[input])));
}

static double kernel(struct fusion_kernel kernel, const double a[FUSION_INPUTS],
                     const double b[FUSION_INPUTS])
{
    const double product = a[0] * b[0] + a[1] * b[1], across = a[0] - b[0], up = a[1] - b[1];
    if (kernel.shape == FUSION_RBF)
        return exp(-(across * across + up * up) / (2 * kernel.parameter));
    return kernel.shape == FUSION_POLYNOMIAL ? pow(product + 1, kernel.parameter) : product;
}

double fusion_distance(const struct fusion *fusion, double voice, double words)
{
    const double point[FUSION_INPUTS] = {fusion_map(&fusion->range, FUSION_VOICE, voice),
                                         fusion_map(&fusion->range, FUSION_WORDS, words)};
    double sum = fusion->bias;
    for (size_t i = 0; i < fusion->count; i++)
        sum += fusion->supports[i].weight * kernel(fusion->kernel, fusion->supports[i].at, point);
    return sum;
}

/* A machine knows nothing beyond its range, so there the voice's excess counts as it is. */
static double calibrated(const struct fusion *fusion, double voice, double words)
{
    const struct fusion_range *range = &fusion->range;
    const double known = fmin(range->high[FUSION_VOICE], fmax(range->low[FUSION_VOICE], voice));
    return fusion->scale * fusion_distance(fusion, voice, words) + fusion->offset + voice - known;
}

double fusion_score(const struct fusion *fusion, double voice, double words, double weight)
{
    return calibrated(fusion, voice, words) + (1 - weight) * (voice - calibrated(fusion, voice, 0));
}

static bool within(const double values[FUSION_INPUTS], double low, double high)
{
    return fmin(values[0], values[1]) >= low && fmax(values[0], values[1]) <= high;
}

/* Whether every score will fit a float. A linear machine's support is a sum of mapped inputs. */
static bool bounded(const struct fusion *fusion)
{
    const double most = 1e9;
    const bool linear = fusion->kernel.shape == FUSION_LINEAR;
    for (const struct support *s = fusion->supports; s < fusion->supports + fusion->count; s++)
        if (fabs(s->weight) > most || !within(s->at, linear ? -most : 0, linear ? most : 1))
            return false;
    return within(fusion->range.low, -most, most) && within(fusion->range.high, -most, most) &&
           fabs(fusion->bias) + fabs(fusion->scale) + fabs(fusion->offset) <= most &&
           (fusion->kernel.shape != FUSION_POLYNOMIAL || fusion->kernel.parameter <= MAX_DEGREE);
}

static bool check(const struct fusion *fusion, struct error *err)
{
    const struct fusion_kernel *kernel = &fusion->kernel;
    if (kernel->shape == FUSION_SHAPES)
        return FAIL(err, ERROR_INVALID, "the kernel is not linear, polynomial or rbf");
    if (kernel->shape != FUSION_LINEAR && kernel->parameter <= 0)
        return FAIL(err, ERROR_INVALID, "the kernel's parameter must be above zero");
    for (int input = 0; input < FUSION_INPUTS; input++)
        if (fusion->range.low[input] >= fusion->range.high[input])
            return FAIL(err, ERROR_INVALID, "a range is empty");
    if (!bounded(fusion))
        return FAIL(err, ERROR_INVALID, "a number is out of range");
    return (fusion->scale > 0 && fusion->count > 0) ||
           FAIL(err, ERROR_INVALID, "it needs supports, and a scale above zero");
}

static bool read_json(struct fusion *out, json_t *root, struct error *err)
{
    const char *name = "";
    json_t *supports = NULL;
    json_error_t fault;
    double *low = out->range.low, *high = out->range.high;
    if (json_unpack_ex(root, &fault, JSON_STRICT, "{s:s, s:F, s:[FF], s:[FF], s:F, s:F, s:F, s:o}",
                       "kernel", &name, "parameter", &out->kernel.parameter, "voice",
                       &low[FUSION_VOICE], &high[FUSION_VOICE], "words", &low[FUSION_WORDS],
                       &high[FUSION_WORDS], "bias", &out->bias, "scale", &out->scale, "offset",
                       &out->offset, "supports", &supports))
        return FAIL(err, ERROR_INVALID, "%s", fault.text);
    while (out->kernel.shape < FUSION_SHAPES &&
           strcmp(name, fusion_shape_names[out->kernel.shape]) != 0)
        out->kernel.shape++;
    out->count = json_array_size(supports);
    out->supports = calloc(out->count + 1, sizeof *out->supports);
    if (!out->supports)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < out->count; i++) {
        struct support *support = &out->supports[i];
        if (json_unpack(json_array_get(supports, i), "[FFF!]", &support->weight,
                        &support->at[FUSION_VOICE], &support->at[FUSION_WORDS]))
            return FAIL(err, ERROR_INVALID, "support %zu is not three numbers", i + 1);
    }
    return check(out, err);
}

bool fusion_load(struct fusion *out, const char *path, struct error *err)
{
    char *text = NULL;
    *out = (struct fusion){0};
    if (!text_read(&text, path, MAX_FILE_BYTES, err))
        return false;
    json_error_t fault;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    const bool ok = root ? read_json(out, root, err)
                         : FAIL(err, ERROR_INVALID, "line %d: %s", fault.line, fault.text);
    json_decref(root);
    free(text);
    return ok || FAIL_WITHIN(err, "%s is not a fusion from viv fuse", path);
}

bool fusion_write(const struct fusion *fusion, FILE *stream, struct error *err)
{
    json_t *supports = json_array();
    bool ok = true;
    for (const struct support *s = fusion->supports; s < fusion->supports + fusion->count; s++)
        ok = ok &&
             !json_array_append_new(
                 supports, json_pack("[fff]", s->weight, s->at[FUSION_VOICE], s->at[FUSION_WORDS]));
    const double *low = fusion->range.low, *high = fusion->range.high;
    json_t *root =
        json_pack("{s:s, s:f, s:[ff], s:[ff], s:f, s:f, s:f, s:o}", "kernel",
                  fusion_shape_names[fusion->kernel.shape], "parameter", fusion->kernel.parameter,
                  "voice", low[FUSION_VOICE], high[FUSION_VOICE], "words", low[FUSION_WORDS],
                  high[FUSION_WORDS], "bias", fusion->bias, "scale", fusion->scale, "offset",
                  fusion->offset, "supports", supports);
    ok = ok && root && !json_dumpf(root, stream, JSON_INDENT(1) | JSON_REAL_PRECISION(10));
    fputc('\n', stream);
    json_decref(root);
    return ok || FAIL(err, ERROR_INTERNAL, "the fusion could not be written");
}

void fusion_free(struct fusion *fusion)
{
    free(fusion->supports);
    *fusion = (struct fusion){0};
}
