/* The HTML report of an evaluation: its figures, DET curves and score histograms. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "cli/chart.h"
#include "cli/metrics.h"

#include <stdio.h>

void report_write(FILE *stream, const char *title, const struct metrics *metrics);

/* Draws the DET curve of a sweep that has just started. */
void report_draw_sweep(struct chart *chart, struct sweep *sweep, const char *label,
                       unsigned colour);

#endif
