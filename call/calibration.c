#include "call/calibration.h"

#include "base/bytes.h"
#include "base/probit.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MIN_TARGETS = 20, MIN_IMPOSTORS = 200, MAX_FILE_BYTES = 1 << 16 };

static const double largest = 1e9; /* so that no score overflows a float */

static const char *const keys[] = {"scale",      "offset", "tail_origin",
                                   "tail_slope", "weight", "network"};
enum { REQUIRED_KEYS = 4 };

double calibration_score(const struct calibration *calibration, double evidence)
{
    return calibration->scale * evidence + calibration->offset;
}

double calibration_threshold(const struct calibration *calibration, double false_accept_rate)
{
    if (!(false_accept_rate > 0 && false_accept_rate < 1))
        return INFINITY;
    return calibration->tail_origin - calibration->tail_slope * probit(false_accept_rate);
}

bool calibration_suits(const struct calibration *calibration, unsigned network, struct error *err)
{
    return calibration->network == 0 || calibration->network == network ||
           FAIL(err, ERROR_PRECONDITION,
                "it was fitted with another voice network, so its false-accept rates don't hold");
}

static bool parse_line(double values[], char *line, struct error *err)
{
    line[strcspn(line, "#")] = '\0';
    line = text_trim(line);
    if (!*line)
        return true;
    const size_t size = strcspn(line, " \t=");
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (size != strlen(keys[i]) || strncasecmp(line, keys[i], size) != 0)
            continue;
        if (!isnan(values[i]))
            return FAIL(err, ERROR_INVALID, "%s is given twice", keys[i]);
        return text_number(&values[i], line + size + strspn(line + size, " \t="), err) &&
               (fabs(values[i]) < largest || FAIL(err, ERROR_INVALID, "%s is too large", keys[i]));
    }
    return FAIL(err, ERROR_INVALID, "\"%.40s\" is not part of a calibration", line);
}

static bool parse(struct calibration *out, char *text, struct error *err)
{
    double values[COUNT(keys)] = {NAN, NAN, NAN, NAN, NAN, NAN};
    for (unsigned line = 1; text; line++)
        if (!parse_line(values, strsep(&text, "\n"), err))
            return FAIL_WITHIN(err, "line %u", line);
    for (size_t i = 0; i < COUNT(keys); i++) {
        if (isnan(values[i]) && i < REQUIRED_KEYS)
            return FAIL(err, ERROR_INVALID, "%s is missing", keys[i]);
        values[i] = isnan(values[i]) ? 0 : values[i];
    }
    const struct calibration read = {values[0], values[1], values[2],
                                     values[3], values[4], values[5]};
    if (read.scale <= 0 || read.tail_slope <= 0)
        return FAIL(err, ERROR_INVALID, "scale and tail_slope must be above zero");
    *out = read;
    return true;
}

bool calibration_load(struct calibration *out, const char *path, struct error *err)
{
    char *text = NULL;
    const bool ok = text_read(&text, path, MAX_FILE_BYTES, err) &&
                    (parse(out, text, err) || FAIL_WITHIN(err, "%s", path));
    free(text);
    return ok;
}

static bool write_file(const struct calibration *calibration, const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    fprintf(file,
            "# score = scale * evidence + offset, a natural-log likelihood ratio\n"
            "scale = %.9g\noffset = %.9g\n"
            "# A share p of impostors exceeds tail_origin + tail_slope * probit(1 - p).\n"
            "tail_origin = %.9g\ntail_slope = %.9g\n",
            calibration->scale, calibration->offset, calibration->tail_origin,
            calibration->tail_slope);
    if (calibration->weight != 0)
        fprintf(file, "# evidence = first score + weight * likeness\nweight = %.9g\n",
                calibration->weight);
    if (calibration->network != 0)
        fprintf(file, "# It holds for this voice network alone.\nnetwork = %.0f\n",
                calibration->network);
    const bool written = !fflush(file) && !fsync(fileno(file));
    return !fclose(file) && written;
}

/* Written aside and renamed, so that a failure leaves the old file whole. */
bool calibration_save(const struct calibration *calibration, const char *path, struct error *err)
{
    char *draft = NULL;
    if (asprintf(&draft, "%s.%d.part", path, getpid()) < 0)
        return FAIL_MEMORY(err);
    const bool ok =
        (write_file(calibration, draft) && !rename(draft, path)) || FAIL_ERRNO(err, path);
    if (!ok)
        unlink(draft);
    free(draft);
    return ok;
}

/* The trials of one class, as logistic regression sees them. */
struct labelled {
    const float *evidence;
    size_t count;
    double label; /* the probability of a target that the fit aims for */
};

/* The cross-entropy at one scale and offset, with its first and second derivatives by them. */
struct loss {
    double value, by_scale, by_offset, by_scale2, by_both, by_offset2;
};

/* Each class weighs the same whatever its size, so the fitted log odds are a likelihood ratio. */
static struct loss measure_loss(const struct labelled classes[2], double scale, double offset)
{
    struct loss loss = {0};
    for (const struct labelled *c = classes; c < classes + 2; c++) {
        const double weight = 1 / (double)c->count;
        for (size_t i = 0; i < c->count; i++) {
            const double x = c->evidence[i], z = scale * x + offset, p = 1 / (1 + exp(-z));
            const double miss = weight * (p - c->label), curve = weight * p * (1 - p);
            loss.value += weight * (fmax(z, 0) + log1p(exp(-fabs(z))) - c->label * z);
            loss.by_scale += miss * x;
            loss.by_offset += miss;
            loss.by_scale2 += curve * x * x;
            loss.by_both += curve * x;
            loss.by_offset2 += curve;
        }
    }
    return loss;
}

double calibration_loss(const struct calibration *calibration, const float *targets,
                        size_t target_count, const float *impostors, size_t impostor_count)
{
    const struct labelled classes[2] = {{targets, target_count, 1}, {impostors, impostor_count, 0}};
    return measure_loss(classes, calibration->scale, calibration->offset).value / 2;
}

/* Newton's method, with a step that halves until the loss falls. */
static void fit_line(struct calibration *fit, const struct labelled classes[2])
{
    struct loss at = measure_loss(classes, fit->scale, fit->offset);
    double step = 1;
    for (int round = 0; round < 200 && step > 1e-4; round++) {
        const double determinant = at.by_scale2 * at.by_offset2 - at.by_both * at.by_both;
        const double scale =
            fit->scale -
            step * (at.by_offset2 * at.by_scale - at.by_both * at.by_offset) / determinant;
        const double offset =
            fit->offset -
            step * (at.by_scale2 * at.by_offset - at.by_both * at.by_scale) / determinant;
        const struct loss next = measure_loss(classes, scale, offset);
        if (next.value < at.value) {
            fit->scale = scale;
            fit->offset = offset;
            at = next;
            step = 1;
        } else {
            step /= 2;
        }
    }
}

static int descending(const void *a, const void *b)
{
    const float x = *(const float *)a, y = *(const float *)b;
    return (x < y) - (x > y);
}

/* The slope is that of the top twentieth of the impostors on a normal plot. The line is then raised
 * until no trusted rank lies above it, each placed at the upper confidence limit of its rate. So
 * few trials, or a heavy tail, make for a stricter threshold. */
static void fit_tail(struct calibration *fit, const float *sorted, size_t count)
{
    enum { FIRST_TRUSTED_RANK = 5, FEWEST_RANKS = 40 };
    const double confidence = 1.645; /* one-sided 95% */
    const size_t ranks = count / 20 > FEWEST_RANKS ? count / 20 : FEWEST_RANKS;
    double n = (double)ranks, z_sum = 0, x_sum = 0, zz_sum = 0, zx_sum = 0;
    for (size_t i = 0; i < ranks; i++) {
        const double z = -probit(((double)i + 0.5) / (double)count);
        z_sum += z;
        x_sum += sorted[i];
        zz_sum += z * z;
        zx_sum += z * sorted[i];
    }
    fit->tail_slope = (n * zx_sum - z_sum * x_sum) / (n * zz_sum - z_sum * z_sum);
    fit->tail_origin = -INFINITY;
    for (size_t rank = FIRST_TRUSTED_RANK; rank <= ranks; rank++) {
        const double rate = ((double)rank + confidence * sqrt((double)rank)) / (double)count;
        fit->tail_origin =
            fmax(fit->tail_origin, sorted[rank - 1] + fit->tail_slope * probit(rate));
    }
}

static bool all_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

bool calibration_fit(struct calibration *out, const float *targets, size_t target_count,
                     const float *impostors, size_t impostor_count, struct error *err)
{
    if (target_count < MIN_TARGETS || impostor_count < MIN_IMPOSTORS)
        return FAIL(err, ERROR_INVALID,
                    "calibration needs at least %d scored targets and %d scored impostors, "
                    "and has %zu and %zu",
                    MIN_TARGETS, MIN_IMPOSTORS, target_count, impostor_count);
    if (!all_finite(targets, target_count) || !all_finite(impostors, impostor_count))
        return FAIL(err, ERROR_INVALID, "some evidence is not a finite number");
    float *sorted = calloc(impostor_count, sizeof *sorted);
    if (!sorted)
        return FAIL_MEMORY(err);
    memcpy(sorted, impostors, impostor_count * sizeof *sorted);
    qsort(sorted, impostor_count, sizeof *sorted, descending);
    struct calibration fit = {0};
    fit_tail(&fit, sorted, impostor_count);
    free(sorted);

    /* Labels short of certainty, by the rule of succession, keep a separable fit finite. */
    const struct labelled classes[2] = {
        {targets, target_count, 1 - 1 / ((double)target_count + 2)},
        {impostors, impostor_count, 1 / ((double)impostor_count + 2)},
    };
    fit_line(&fit, classes);
    if (!(fit.scale > 0))
        return FAIL(err, ERROR_INVALID, "targets score no higher than impostors: check the labels");
    if (!(fit.tail_slope > 1e-6 / fit.scale))
        return FAIL(err, ERROR_INVALID, "the highest impostors all have the same evidence");
    *out = fit;
    return true;
}
