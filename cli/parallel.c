#include "cli/parallel.h"

#include "base/process.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

struct loop {
    parallel_round *round;
    void *context;
    size_t count;
    atomic_size_t next;
};

struct runner {
    struct loop *loop;
    pthread_t thread;
    unsigned number;
    size_t failed_at;
    struct error err;
};

unsigned parallel_cores(void)
{
    return (unsigned)ceil(process_cores());
}

static void *run(void *argument)
{
    struct runner *runner = argument;
    struct loop *loop = runner->loop;
    for (size_t i = 0; (i = atomic_fetch_add(&loop->next, 1)) < loop->count;) {
        if (!loop->round(loop->context, i, runner->number, &runner->err)) {
            runner->failed_at = i;
            atomic_store(&loop->next, loop->count);
        }
    }
    return NULL;
}

bool parallel_for(size_t count, unsigned threads, parallel_round *round, void *context,
                  struct error *err)
{
    if (threads > count)
        threads = (unsigned)count;
    if (!threads)
        threads = 1;
    struct loop loop = {.round = round, .context = context, .count = count};
    struct runner *runners = calloc(threads, sizeof *runners);
    if (!runners)
        return FAIL_MEMORY(err);
    for (unsigned i = 0; i < threads; i++)
        runners[i] = (struct runner){.loop = &loop, .number = i, .failed_at = SIZE_MAX};

    /* The caller is the first runner. If a thread won't start, the others take its share. */
    unsigned started = 1;
    while (started < threads &&
           !pthread_create(&runners[started].thread, NULL, run, &runners[started]))
        started++;
    run(&runners[0]);

    const struct runner *first = &runners[0];
    for (unsigned i = 1; i < started; i++) {
        pthread_join(runners[i].thread, NULL);
        if (runners[i].failed_at < first->failed_at)
            first = &runners[i];
    }
    const bool ok = first->failed_at == SIZE_MAX;
    if (!ok)
        *err = first->err;
    free(runners);
    return ok;
}
