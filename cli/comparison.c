#include "cli/comparison.h"

#include "cli/report.h"
#include "cli/smoothing.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_CURVES = 4, GRID = 40, BLUE = 0, RED = 1, GREY = CHART_COLOURS - 1 };

static void write_table(FILE *stream, const struct comparison *comparison)
{
    fputs("<table>\n<tr><th>System", stream);
    for (enum condition condition = 0; condition < CONDITIONS; condition++)
        page_element(stream, "th", comparison->conditions[condition]);
    for (enum system system = 0; system < SYSTEMS; system++) {
        fprintf(stream, "<tr><td>%s", system_plans[system].name);
        for (enum condition condition = 0; condition < CONDITIONS; condition++) {
            const struct metrics *result = &comparison->results[condition][system];
            const struct estimate *eer = &result->figures[FIGURE_EER_IMPOSTOR];
            fprintf(stream, "<td><b>%.2f</b> (%.1f to %.1f) / %.1f", eer->value, eer->low,
                    eer->high, pairs_misses(result));
        }
    }
    fputs("</table>\n", stream);
    page_element(
        stream, "p",
        "Each cell has the equal-error rate, its 95% interval, and the misses at 1% false "
        "accepts: in percent, and unsmoothed. Columns give the enrolled text. Strangers are "
        "impostors whose own words are not in the background. Where a corpus pairs voices "
        "with other people's transcripts, or simulates its lines, error rates in the field "
        "will be higher.");
}

struct curve {
    const char *label;
    const struct metrics *result;
};

/* `smoothed` is room for section 4.2's scores, or NULL for the real ones. */
static void draw_det(FILE *stream, const char *title, const struct curve curves[MAX_CURVES],
                     struct ranked *smoothed)
{
    char heading[96];
    snprintf(heading, sizeof heading, "%s%s", title, smoothed ? ", smoothed" : "");
    struct chart chart = {.stream = stream,
                          .title = heading,
                          .width = 500,
                          .height = 500,
                          .x = {"False accepts (%)", 0.001, 0.6, true},
                          .y = {"Missed targets (%)", 0.001, 0.6, true}};
    chart_open(&chart);
    for (unsigned i = 0; i < MAX_CURVES && curves[i].label; i++) {
        const struct metrics *result = curves[i].result;
        if (smoothed)
            smoothing_draw(smoothed, result->trials, result->count);
        struct sweep sweep;
        sweep_start(&sweep, smoothed ? smoothed : result->trials,
                    smoothed ? SMOOTHED_TRIALS : result->count, NULL, KIND_IMPOSTOR);
        report_draw_sweep(&chart, &sweep, curves[i].label, i);
    }
    chart_close(&chart);
}

static struct curve of_system(const struct comparison *comparison, enum system system)
{
    return (struct curve){system_plans[system].name, &comparison->results[TEXT_WHOLE][system]};
}

static struct curve of_text(const struct comparison *comparison, enum condition condition)
{
    return (struct curve){comparison->conditions[condition],
                          &comparison->results[condition][SYSTEM_IDIOLECT]};
}

static bool draw_dets(FILE *stream, const struct comparison *c, struct error *err)
{
    const struct curve acoustic = of_system(c, SYSTEM_ACOUSTIC);
    const struct curve idiolect = of_system(c, SYSTEM_IDIOLECT), rbf = of_system(c, SYSTEM_RBF);
    const struct {
        const char *title;
        struct curve curves[MAX_CURVES];
    } plots[] = {
        {"Figure 1: systems and rules",
         {acoustic, idiolect, of_system(c, SYSTEM_SUM), of_system(c, SYSTEM_PRODUCT)}},
        {"Figure 3: kernel widths", {of_system(c, SYSTEM_NARROW), rbf, of_system(c, SYSTEM_WIDE)}},
        {"Figure 4: the gain from fusion", {acoustic, idiolect, rbf}},
        {"Idiolect by enrolled text",
         {of_text(c, TEXT_THIRD), of_text(c, TEXT_HALF), of_text(c, TEXT_WHOLE)}},
    };
    struct ranked *smoothed = calloc(SMOOTHED_TRIALS, sizeof *smoothed);
    if (!smoothed)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < COUNT(plots); i++) {
        draw_det(stream, plots[i].title, plots[i].curves, NULL);
        draw_det(stream, plots[i].title, plots[i].curves, smoothed);
    }
    free(smoothed);
    page_element(
        stream, "p",
        "On the right, 10,000 scores of each class are drawn from four Gaussians fitted to "
        "the real ones. A rate of zero lies on the edge.");
    return true;
}

/* The map shows each score's place in the machine's range. */
static double distance_at(const struct fusion *fusion, double x, double y)
{
    const double *low = fusion->range.low, *high = fusion->range.high;
    return fusion_distance(fusion, low[FUSION_VOICE] + x * (high[FUSION_VOICE] - low[FUSION_VOICE]),
                           low[FUSION_WORDS] + y * (high[FUSION_WORDS] - low[FUSION_WORDS]));
}

/* Marching squares: joins the places where the level crosses a cell's sides. */
static void draw_cell(struct chart *chart, const struct fusion *fusion, double level, int column,
                      int row)
{
    static const int across[] = {0, 1, 1, 0, 0}, up[] = {0, 0, 1, 1, 0};
    double x[5], y[5], above[5];
    for (int i = 0; i < 5; i++) {
        x[i] = (double)(column + across[i]) / GRID;
        y[i] = (double)(row + up[i]) / GRID;
        above[i] = distance_at(fusion, x[i], y[i]) - level;
    }
    for (int i = 0; i < 4; i++) {
        if ((above[i] < 0) == (above[i + 1] < 0))
            continue;
        const double along = above[i] / (above[i] - above[i + 1]);
        chart_line_to(chart, x[i] + along * (x[i + 1] - x[i]), y[i] + along * (y[i + 1] - y[i]));
    }
    chart_line_to(chart, NAN, NAN);
}

static void draw_level(struct chart *chart, const struct fusion *fusion, double level)
{
    chart->stroke = level == 0 ? STROKE_BOLD : STROKE_DASHED;
    chart_line_begin(chart, level == 0 ? "boundary" : NULL, GREY, false);
    for (int cell = 0; cell < GRID * GRID; cell++)
        draw_cell(chart, fusion, level, cell % GRID, cell / GRID);
    chart_line_end(chart);
}

static void draw_trials(struct chart *chart, const struct pairs *pairs, const struct fusion *fusion,
                        size_t speaker, bool held_out)
{
    chart->dot_radius = held_out ? 6 : 2.5;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct fusion_example *example = &pairs->examples[i];
        if ((pairs->items[i].claimed == speaker) == held_out)
            chart_dot(chart,
                      fusion_map(&fusion->range, FUSION_VOICE, example->inputs[FUSION_VOICE]),
                      fusion_map(&fusion->range, FUSION_WORDS, example->inputs[FUSION_WORDS]), NULL,
                      example->target ? BLUE : RED);
    }
}

static bool draw_map(FILE *stream, const struct pairs *pairs, struct error *err)
{
    const size_t speaker = pairs->items[0].claimed;
    struct fusion fusion;
    const bool ok =
        pairs_train_without(&fusion, pairs, system_plans[SYSTEM_RBF].kernel, speaker, err);
    if (ok) {
        struct chart chart = {.stream = stream,
                              .title = "Figure 2: the score map",
                              .width = 720,
                              .height = 720,
                              .x = {"Acoustic score, normalised", -0.02, 1.02, false},
                              .y = {"Idiolect score, normalised", -0.02, 1.02, false},
                              .keys = {{"targets", BLUE}, {"impostors", RED}},
                              .key_count = 2};
        chart_open(&chart);
        draw_trials(&chart, pairs, &fusion, speaker, false);
        draw_trials(&chart, pairs, &fusion, speaker, true);
        for (int level = -2; level <= 2; level++)
            draw_level(&chart, &fusion, level);
        chart_close(&chart);
        char caption[512];
        snprintf(caption, sizeof caption,
                 "The large dots are the trials of %.128s, whom this machine (%s) was trained "
                 "without. The dashed curves join combined scores of -2, -1, 1 and 2. The idiolect "
                 "score is bounded, so the surest trials lie on the edges.",
                 pairs->trials.corpus.voiceprints.items[speaker].name,
                 system_plans[SYSTEM_RBF].name);
        page_element(stream, "p", caption);
    }
    fusion_free(&fusion);
    return ok;
}

bool comparison_write(FILE *stream, const char *title, const struct comparison *comparison,
                      struct error *err)
{
    page_open(stream, title);
    write_table(stream, comparison);
    if (!draw_dets(stream, comparison, err) || !draw_map(stream, &comparison->pairs, err))
        return false;
    page_close(stream);
    return true;
}
