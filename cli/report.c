#include "cli/report.h"

#include <math.h>

enum { BINS = 60 };

static unsigned kind_colour(enum kind kind)
{
    return (kind + CHART_COLOURS - KIND_TARGET) % CHART_COLOURS;
}

static void write_figures(FILE *stream, const struct metrics *metrics)
{
    fputs("<table>\n<tr><th>Figure<th>Value<th>95% interval<th>Trials\n", stream);
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        const struct estimate *figure = &metrics->figures[i];
        if (isnan(figure->value))
            continue;
        const int digits = figure->percent ? 2 : 3;
        const char *unit = figure->percent ? "%" : "";
        fprintf(stream, "<tr><td>%s<td>%.*f%s<td>%.*f to %.*f%s<td>", figure->title, digits,
                figure->value, unit, digits, figure->low, digits, figure->high, unit);
        if (i >= FIGURE_ACCEPTED)
            fprintf(stream, "%zu", metrics->kind_counts[i - FIGURE_ACCEPTED]);
    }
    fprintf(
        stream,
        "</table>\n<p>Intervals come from a bootstrap over the %zu voiceprints. Where a corpus's "
        "lines are simulated, error rates in the field will be higher.</p>\n",
        metrics->voiceprint_count);
}

/* A rate of zero has no place on the scale: it is drawn on the edge. */
static double within(const struct axis *axis, double share)
{
    return fmax(share, axis->min);
}

void report_draw_sweep(struct chart *chart, struct sweep *sweep, const char *label, unsigned colour)
{
    chart_line_begin(chart, label, colour, false);
    do
        chart_line_to(chart, within(&chart->x, sweep->false_accept),
                      within(&chart->y, sweep->miss));
    while (sweep_step(sweep));
    chart_line_end(chart);
}

static void draw_curve(struct chart *chart, const struct metrics *metrics, enum kind against)
{
    struct sweep sweep;
    if (!sweep_start(&sweep, metrics->trials, metrics->count, NULL, against))
        return;
    report_draw_sweep(chart, &sweep, kind_name(against), kind_colour(against));
    const struct estimate *accepted = &metrics->figures[FIGURE_ACCEPTED];
    chart_dot(chart, within(&chart->x, accepted[against].value / 100),
              within(&chart->y, 1 - accepted[KIND_TARGET].value / 100), NULL, kind_colour(against));
}

static void draw_det(FILE *stream, const struct metrics *metrics)
{
    struct chart chart = {
        .stream = stream,
        .title = "DET curves",
        .width = 620,
        .height = 620,
        .x = {"False accepts (%)", 0.0001, 0.6, true},
        .y = {"Missed targets (%)", 0.0001, 0.6, true},
    };
    chart_open(&chart);
    chart_line_begin(&chart, "equal errors", kind_colour(KIND_UNLABELLED), false);
    chart_line_to(&chart, chart.x.min, chart.y.min);
    chart_line_to(&chart, chart.x.max, chart.y.max);
    chart_line_end(&chart);
    for (enum kind kind = KIND_IMPOSTOR; kind <= KIND_NEAR_MISS; kind++)
        draw_curve(&chart, metrics, kind);
    chart_close(&chart);
    page_element(stream, "p",
                 "A dot marks where the verdicts fell. A rate of zero lies on the edge.");
}

/* Each kind's bins hold percentages of all its trials, scored or not. */
static void draw_histograms(FILE *stream, const struct metrics *metrics)
{
    size_t unscored = 0;
    while (unscored < metrics->count && isinf(metrics->trials[unscored].score))
        unscored++;
    if (unscored == metrics->count)
        return;
    /* The lowest few go in the first bin, lest they squeeze the part that matters. */
    const double low =
        floor((double)metrics->trials[unscored + (metrics->count - unscored) / 200].score);
    const double high = floor((double)metrics->trials[metrics->count - 1].score) + 1;
    const double width = (high - low) / BINS;
    double bins[KIND_COUNT][BINS] = {0}, tallest = 0;
    bool present[KIND_COUNT] = {0};
    for (size_t i = unscored; i < metrics->count; i++) {
        const struct ranked *trial = &metrics->trials[i];
        double *bin =
            &bins[trial->kind][(size_t)fmin(BINS - 1, fmax(0, (trial->score - low) / width))];
        *bin += 100 / (double)metrics->kind_counts[trial->kind];
        tallest = fmax(tallest, *bin);
        present[trial->kind] = true;
    }
    struct chart chart = {
        .stream = stream,
        .title = "Scores",
        .width = 1000,
        .height = 400,
        .x = {"Score (log-likelihood ratio)", low, high, false},
        .y = {"Share of the kind's trials (%)", 0, 1.05 * tallest, false},
    };
    chart_open(&chart);
    for (enum kind kind = KIND_UNLABELLED; kind < KIND_COUNT; kind++) {
        if (!present[kind])
            continue;
        chart_line_begin(&chart, kind ? kind_name(kind) : "unlabelled", kind_colour(kind), true);
        for (int i = 0; i <= BINS; i++) {
            chart_line_to(&chart, low + i * width, i ? bins[kind][i - 1] : 0);
            chart_line_to(&chart, low + i * width, i < BINS ? bins[kind][i] : 0);
        }
        chart_line_end(&chart);
    }
    chart_close(&chart);
    fprintf(stream,
            "<p>The first bin also holds all lower scores. %zu of the %zu trials have no score: "
            "they are left out here, and rank lowest in the curves.</p>\n",
            unscored, metrics->count);
}

void report_write(FILE *stream, const char *title, const struct metrics *metrics)
{
    page_open(stream, title);
    write_figures(stream, metrics);
    if (metrics->kind_counts[KIND_TARGET])
        draw_det(stream, metrics);
    draw_histograms(stream, metrics);
    page_close(stream);
}
