/* viv fuse: trains the fusion of voice and words on labelled calls. */
#include "call/calibration.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/pairs.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_DEGREE = 2, MAX_DEGREE = 5 };
#define DEFAULT_WIDTH 0.5

static bool choose_kernel(struct fusion_kernel *out, struct cli *cli, const char *name,
                          double width, unsigned degree, struct error *err)
{
    size_t shape = FUSION_LINEAR;
    if (name && !cli_choose(&shape, cli, "--kernel", name, fusion_shape_names, FUSION_SHAPES, err))
        return false;
    if (!isnan(width) && (shape != FUSION_RBF || width < 1e-3 || width > 1e3))
        return FAIL_USAGE(cli, err, "--width lies between 0.001 and 1000, and needs --kernel rbf");
    if (degree && (shape != FUSION_POLYNOMIAL || degree > MAX_DEGREE))
        return FAIL_USAGE(cli, err, "--degree is at most %d, and needs --kernel polynomial",
                          MAX_DEGREE);
    *out = (struct fusion_kernel){(enum fusion_shape)shape, 0};
    if (shape == FUSION_RBF)
        out->parameter = isnan(width) ? DEFAULT_WIDTH : width;
    else if (shape == FUSION_POLYNOMIAL)
        out->parameter = degree ? degree : DEFAULT_DEGREE;
    return true;
}

/* Fitted to the scores of speakers who were left out, which are no surer than new ones' will be. */
static bool calibrate(struct fusion *fusion, struct pairs *pairs, struct error *err)
{
    float *by_class = calloc(pairs->count, sizeof *by_class);
    if (!by_class)
        return FAIL_MEMORY(err);
    size_t targets = 0, end = pairs->count;
    for (size_t i = 0; i < pairs->count; i++)
        by_class[pairs->examples[i].target ? targets++ : --end] = pairs->scores[i];
    struct calibration fit = {0};
    const bool ok =
        calibration_fit(&fit, by_class, targets, by_class + targets, pairs->count - targets, err);
    free(by_class);
    fusion->scale = fit.scale;
    fusion->offset = fit.offset;
    for (size_t i = 0; i < pairs->count; i++)
        pairs->scores[i] = (float)calibration_score(&fit, pairs->scores[i]);
    return ok;
}

static bool add_figures(json_t *figures, const char *name, const struct pairs *pairs,
                        struct error *err)
{
    struct metrics metrics;
    const bool ok = pairs_measure(&metrics, pairs, err);
    if (ok) {
        const double eer = metrics.figures[FIGURE_EER_IMPOSTOR].value;
        const double misses = pairs_misses(&metrics), cllr = metrics.figures[FIGURE_CLLR].value;
        if (!pairs->trials.cli->json)
            printf("%-8s %6.2f%% %12.2f%% %6.3f\n", name, eer, misses, cllr);
        json_object_set_new(
            figures, name,
            json_pack("{s:f, s:f, s:f}", "eer", eer, "misses", misses, "cllr", cllr));
    }
    metrics_free(&metrics);
    return ok;
}

static bool add_input(json_t *figures, enum fusion_input input, struct pairs *pairs,
                      struct error *err)
{
    for (size_t i = 0; i < pairs->count; i++)
        pairs->scores[i] = (float)pairs->examples[i].inputs[input];
    return add_figures(figures, input == FUSION_VOICE ? "voice" : "words", pairs, err);
}

static bool print_fit(struct pairs *pairs, struct error *err)
{
    const bool json = pairs->trials.cli->json;
    json_t *figures = json_pack("{s:I}", "trials", (json_int_t)pairs->count);
    if (!json)
        printf("Fitted to %zu trials. Each speaker's figures come from a fusion trained without "
               "them.\n"
               "system       EER  misses at 1%%   Cllr\n",
               pairs->count);
    const bool ok = add_figures(figures, "fused", pairs, err) &&
                    add_input(figures, FUSION_VOICE, pairs, err) &&
                    add_input(figures, FUSION_WORDS, pairs, err) &&
                    (!json || output_json(json_incref(figures), err));
    json_decref(figures);
    return ok;
}

bool command_fuse(struct cli *cli, struct error *err)
{
    const char *path = NULL, *name = NULL, *results = NULL;
    double width = NAN;
    unsigned degree = 0;
    struct trial_options options = {.mode = mode_name(MODE_FREE)};
    struct flag flags[5 + TRIAL_FLAG_COUNT] = {
        {"out", "FILE", "write the fusion here (required)", .text = &path, .required = true},
        {"kernel", "NAME", "linear (the default), polynomial or rbf", .text = &name},
        {"width", "VARIANCE", "of the rbf kernel, on scores from 0 to 1 (default: 0.5)",
         .number = &width},
        {"degree", "N", "of the polynomial kernel (default: 2)", .count = &degree},
        pairs_voice_flag(&results),
    };
    trial_flags(flags + 5, &options);
    const struct usage usage = {
        "fuse CORPUS --out FILE [OPTION]...",
        "Trains the support vector machine that joins the scores of voice and words in free\n"
        "speech, and measures it by leaving one speaker out at a time. The corpus needs\n"
        "transcripts, six voiceprints, and at least 20 target and 200 impostor trials.",
        "Name the file in the daemon's \"fusion\" setting, or with viv eval --fusion.\n"
        "The options after --voice are those of viv eval.\n\n"
        "Example: viv fuse calls/ --out site.fusion",
        flags,
        1,
        1};
    struct fusion_kernel kernel;
    struct fusion fusion = {0};
    struct pairs pairs = {0};
    struct output_file file = {0};
    const bool ok =
        cli_parse(cli, &usage, err) && choose_kernel(&kernel, cli, name, width, degree, err) &&
        output_open(&file, path, err) && pairs_hear(&pairs, cli, &options, results, err) &&
        pairs_read_words(&pairs, 1, true, err) &&
        fusion_train(&fusion, kernel, pairs.examples, pairs.count, err) &&
        pairs_leave_one_out(&pairs, kernel, err) && calibrate(&fusion, &pairs, err) &&
        fusion_write(&fusion, file.stream, err) && output_commit(&file, err) &&
        print_fit(&pairs, err);
    output_close(&file);
    pairs_free(&pairs);
    fusion_free(&fusion);
    return ok;
}
