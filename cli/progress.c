#include "cli/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static double seconds(void)
{
    return 1e-9 * (double)clock_monotonic_ns();
}

void progress_start(struct progress *out, const struct cli *cli, const char *label, size_t total)
{
    const double now = seconds();
    *out = (struct progress){.label = label,
                             .total = total,
                             .started = now,
                             .shown = now,
                             .quiet = cli->quiet,
                             .terminal = isatty(STDERR_FILENO)};
    pthread_mutex_init(&out->lock, NULL);
}

void progress_step(struct progress *progress, size_t steps)
{
    if (progress->quiet || !steps)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->done += steps;
    const double now = seconds();
    if (now - progress->shown >= (progress->terminal ? 0.2 : 10)) {
        const double share = (double)progress->done / (double)progress->total;
        fprintf(stderr, "%s%s: %zu of %zu (%.0f%%), %.0f s left%s",
                progress->terminal ? CLEAR_LINE : "", progress->label, progress->done,
                progress->total, 100 * share, (now - progress->started) * (1 / share - 1),
                progress->terminal ? "" : "\n");
        progress->shown = now;
    }
    pthread_mutex_unlock(&progress->lock);
}

void progress_end(struct progress *progress)
{
    if (progress->terminal && progress->shown > progress->started)
        fputs(CLEAR_LINE, stderr);
    pthread_mutex_destroy(&progress->lock);
}
