/* The HTML report of an evaluation: its figures, DET curves and score histograms. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "cli/metrics.h"

#include <stdio.h>

void report_write(FILE *stream, const char *title, const struct metrics *metrics);

#endif
