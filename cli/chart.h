/* Charts as inline SVG, in an HTML page that needs no other file and no script. All text is
 * escaped. Write errors stay on the stream, for output_commit() to find. */
#ifndef CLI_CHART_H
#define CLI_CHART_H

#include <stdbool.h>
#include <stdio.h>

void page_open(FILE *stream, const char *title);
/* Writes <tag>text</tag>. */
void page_element(FILE *stream, const char *tag, const char *text);
void page_close(FILE *stream);

struct axis {
    const char *title;
    double min, max;
    bool probit; /* shares on the normal-deviate scale of a DET plot, labelled in percent */
};

enum { CHART_COLOURS = 7, CHART_MAX_KEYS = 8 };

/* Set the members down to `y`, then open it. What is drawn later lies on top, and whatever falls
 * outside the axes is cut off. */
struct chart {
    FILE *stream;
    const char *title;
    unsigned width, height; /* pixels; the page is 1,000 wide */
    struct axis x, y;
    /* These two may change between one mark and the next. Zero is the usual. */
    enum { STROKE_PLAIN, STROKE_BOLD, STROKE_DASHED } stroke;
    double dot_radius;

    struct {
        const char *label; /* must last until chart_close() */
        unsigned colour;
    } keys[CHART_MAX_KEYS];
    size_t key_count;
    bool drawing;        /* the line has a point */
    double pen_x, pen_y; /* its last one, in pixels */
};

void chart_open(struct chart *chart);
void chart_close(struct chart *chart);

/* A line is begun, given its points, and ended. A label puts it in the legend; NULL doesn't.
 * A NaN point leaves a gap. A `filled` line should start and end on the x axis. */
void chart_line_begin(struct chart *chart, const char *label, unsigned colour, bool filled);
void chart_line_to(struct chart *chart, double x, double y);
void chart_line_end(struct chart *chart);

/* A stripe of the full height, labelled at the top where the label fits, and under the pointer. */
void chart_band(struct chart *chart, double from_x, double to_x, const char *label,
                unsigned colour);

/* Dashed rules across the chart, and a dot. Their labels may be NULL. */
void chart_rule_x(struct chart *chart, double x, const char *label);
void chart_rule_y(struct chart *chart, double y, const char *label);
void chart_dot(struct chart *chart, double x, double y, const char *label, unsigned colour);

#endif
