/* Progress of long work, on standard error: one line that is redrawn on a terminal, a line every
 * ten seconds in a log, and nothing for quick work. Any thread may call progress_step(). */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "cli/cli.h"

#include <pthread.h>

struct progress {
    pthread_mutex_t lock;
    const char *label;
    size_t done, total;
    double started, shown; /* seconds */
    bool quiet, terminal;
};

void progress_start(struct progress *out, const struct cli *cli, const char *label, size_t total);
void progress_step(struct progress *progress, size_t steps);
void progress_end(struct progress *progress);

#endif
