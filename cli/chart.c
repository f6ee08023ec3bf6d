#include "cli/chart.h"

#include "base/bytes.h"
#include "base/probit.h"

#include <math.h>
#include <string.h>

/* Pixels around the plot, and the width of an average letter. */
enum { LEFT = 60, RIGHT = 16, TOP = 52, BOTTOM = 44, LETTER = 7 };

/* Okabe and Ito's palette, which colour-blind readers can tell apart, and grey. */
static const char *colour_code(unsigned colour)
{
    static const char *const codes[CHART_COLOURS] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                     "#e69f00", "#56b4e9", "#777777"};
    return codes[colour % CHART_COLOURS];
}

static void escape(FILE *stream, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fputc(*text, stream);
    }
}

void page_element(FILE *stream, const char *tag, const char *text)
{
    fprintf(stream, "<%s>", tag);
    escape(stream, text);
    fprintf(stream, "</%s>\n", tag);
}

void page_open(FILE *stream, const char *title)
{
    fputs("<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content='width=device-width'>\n<style>\n"
          "body { font: 15px/1.45 sans-serif; color: #222; max-width: 1010px; margin: 2em auto;"
          " padding: 0 1em }\n"
          "h1 { font-size: 1.5em; overflow-wrap: anywhere }\n"
          "table { border-collapse: collapse; margin: 1em 0 }\n"
          "td, th { padding: .2em .9em; border-bottom: 1px solid #ddd; text-align: right }\n"
          "td:first-child, th:first-child { text-align: left; padding-left: 0 }\n"
          "body > svg { max-width: 100%; height: auto; margin-top: 1em; font-size: 12px }\n"
          "text { fill: #222 }\n</style>\n",
          stream);
    page_element(stream, "title", title);
    page_element(stream, "h1", title);
}

void page_close(FILE *stream)
{
    fputs("</html>\n", stream);
}

static double plot_width(const struct chart *chart)
{
    return chart->width - LEFT - RIGHT;
}

static double plot_height(const struct chart *chart)
{
    return chart->height - TOP - BOTTOM;
}

/* From 0 at the axis's start to 1 at its end. Infinities land well outside. */
static double position(const struct axis *axis, double value)
{
    if (!axis->probit)
        return fmax(-10, fmin(10, (value - axis->min) / (axis->max - axis->min)));
    const double start = probit(axis->min);
    return (probit(fmax(1e-9, fmin(1 - 1e-9, value))) - start) / (probit(axis->max) - start);
}

static double pixel_x(const struct chart *chart, double x)
{
    return plot_width(chart) * position(&chart->x, x);
}

static double pixel_y(const struct chart *chart, double y)
{
    return plot_height(chart) * (1 - position(&chart->y, y));
}

static void put_text(const struct chart *chart, double x, double y, const char *attributes,
                     const char *text)
{
    if (!text)
        return;
    fprintf(chart->stream, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    escape(chart->stream, text);
    fputs("</text>\n", chart->stream);
}

static void put_rule(const struct chart *chart, bool upright, double at, const char *attributes)
{
    if (upright)
        fprintf(chart->stream, "<path d='M%.1f 0V%.0f' %s/>\n", at, plot_height(chart), attributes);
    else
        fprintf(chart->stream, "<path d='M0 %.1fH%.0f' %s/>\n", at, plot_width(chart), attributes);
}

static void put_tick(const struct chart *chart, const struct axis *axis, double value)
{
    char label[32];
    snprintf(label, sizeof label, "%g", axis->probit ? 100 * value : value);
    const bool upright = axis == &chart->x;
    const double at = upright ? pixel_x(chart, value) : pixel_y(chart, value);
    put_rule(chart, upright, at, "stroke='#e6e6e6'");
    if (upright)
        put_text(chart, at, plot_height(chart) + 16, "text-anchor='middle'", label);
    else
        put_text(chart, -6, at + 4, "text-anchor='end'", label);
}

static void put_ticks(const struct chart *chart, const struct axis *axis, double most)
{
    static const double shares[] = {1e-5, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02,
                                    0.05, 0.1,  0.2,   0.4,   0.6,   0.8};
    if (axis->probit) {
        for (size_t i = 0; i < COUNT(shares); i++)
            if (shares[i] >= axis->min && shares[i] <= axis->max)
                put_tick(chart, axis, shares[i]);
        return;
    }
    const double least = (axis->max - axis->min) / most, decade = pow(10, floor(log10(least)));
    const double step = decade * (least > 5 * decade ? 10 : least > 2 * decade ? 5 : 2);
    const double first = ceil(axis->min / step);
    for (int i = 0; i <= most && (first + i) * step <= axis->max; i++)
        put_tick(chart, axis, (first + i) * step);
}

static void widen_if_empty(struct axis *axis)
{
    if (!isfinite(axis->min))
        axis->min = 0;
    if (!isfinite(axis->max) || axis->max <= axis->min)
        axis->max = axis->min + 1;
}

void chart_open(struct chart *chart)
{
    widen_if_empty(&chart->x);
    widen_if_empty(&chart->y);
    const double width = plot_width(chart), height = plot_height(chart);
    fprintf(chart->stream, "<svg role='img' width='%u' height='%u' viewBox='%d %d %u %u'>\n",
            chart->width, chart->height, -LEFT, -TOP, chart->width, chart->height);
    put_text(chart, 0, 16 - TOP, "font-size='15' font-weight='bold'", chart->title);
    put_text(chart, width / 2, height + 36, "text-anchor='middle'", chart->x.title);
    put_text(chart, -height / 2, 14 - LEFT, "text-anchor='middle' transform='rotate(-90)'",
             chart->y.title);
    put_ticks(chart, &chart->x, width / 50);
    put_ticks(chart, &chart->y, height / 25);
    fprintf(chart->stream, "<svg width='%.0f' height='%.0f'>\n", width, height); /* it clips */
}

void chart_close(struct chart *chart)
{
    fprintf(chart->stream, "</svg>\n<rect width='%.0f' height='%.0f' fill='none' stroke='#888'/>\n",
            plot_width(chart), plot_height(chart));
    double x = 0;
    for (size_t i = 0; i < chart->key_count; i++) {
        fprintf(chart->stream, "<path d='M%.0f -14h16' stroke-width='3' stroke='%s'/>\n", x,
                colour_code(chart->keys[i].colour));
        put_text(chart, x + 21, -10, "", chart->keys[i].label);
        x += 36 + LETTER * (double)strlen(chart->keys[i].label);
    }
    fputs("</svg>\n", chart->stream);
}

void chart_line_begin(struct chart *chart, const char *label, unsigned colour, bool filled)
{
    static const char *const strokes[] = {
        [STROKE_PLAIN] = "stroke-width='1.6'",
        [STROKE_BOLD] = "stroke-width='3.5' stroke-linecap='round'",
        [STROKE_DASHED] = "stroke-width='1.2' stroke-dasharray='4 4'",
    };
    if (label && chart->key_count < CHART_MAX_KEYS) {
        chart->keys[chart->key_count].label = label;
        chart->keys[chart->key_count++].colour = colour;
    }
    chart->drawing = false;
    fprintf(chart->stream,
            "<path stroke='%s' %s stroke-linejoin='round' fill='%s' fill-opacity='.18' d='",
            colour_code(colour), strokes[chart->stroke], filled ? colour_code(colour) : "none");
}

void chart_line_to(struct chart *chart, double x, double y)
{
    if (isnan(x) || isnan(y)) {
        chart->drawing = false;
        return;
    }
    /* Points too close to see are left out, so a million trials make no larger a page. */
    const double to_x = pixel_x(chart, x), to_y = pixel_y(chart, y);
    if (chart->drawing && hypot(to_x - chart->pen_x, to_y - chart->pen_y) < 0.4)
        return;
    fprintf(chart->stream, "%c%.1f %.1f", chart->drawing ? 'L' : 'M', to_x, to_y);
    chart->drawing = true;
    chart->pen_x = to_x;
    chart->pen_y = to_y;
}

void chart_line_end(struct chart *chart)
{
    fputs("'/>\n", chart->stream);
}

void chart_band(struct chart *chart, double from_x, double to_x, const char *label, unsigned colour)
{
    const double left = pixel_x(chart, from_x), width = pixel_x(chart, to_x) - left;
    fprintf(chart->stream,
            "<rect x='%.1f' width='%.1f' height='%.0f' fill='%s' fill-opacity='.16' stroke='#fff'>",
            left, width, plot_height(chart), colour_code(colour));
    if (label)
        page_element(chart->stream, "title", label);
    fputs("</rect>\n", chart->stream);
    if (label && LETTER * (double)strlen(label) <= width)
        put_text(chart, left + width / 2, 14, "text-anchor='middle'", label);
}

static const char dashes[] = "stroke='#444' stroke-dasharray='4 3'";

/* Beside a place, on the side with more room. */
static void put_label(const struct chart *chart, double x, double y, const char *label)
{
    const bool leftward = x > plot_width(chart) * 0.6;
    put_text(chart, x + (leftward ? -7 : 7), y, leftward ? "text-anchor='end'" : "", label);
}

void chart_rule_x(struct chart *chart, double x, const char *label)
{
    put_rule(chart, true, pixel_x(chart, x), dashes);
    put_label(chart, pixel_x(chart, x), 30, label);
}

void chart_rule_y(struct chart *chart, double y, const char *label)
{
    put_rule(chart, false, pixel_y(chart, y), dashes);
    put_label(chart, 0, pixel_y(chart, y) - 5, label);
}

void chart_dot(struct chart *chart, double x, double y, const char *label, unsigned colour)
{
    fprintf(chart->stream, "<circle cx='%.1f' cy='%.1f' r='%g' fill='%s' stroke='#fff'/>\n",
            pixel_x(chart, x), pixel_y(chart, y), chart->dot_radius > 0 ? chart->dot_radius : 4.5,
            colour_code(colour));
    put_label(chart, pixel_x(chart, x), pixel_y(chart, y) - 6, label);
}
