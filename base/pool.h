/* Tasks, lists of them, and a pool of threads that runs them in the order given.
 * A task is embedded in whatever it works on, so queueing one cannot fail. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* The `type` whose `member` is at `pointer`. */
#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct task {
    STAILQ_ENTRY(task) next;
    void (*run)(struct task *task); /* may free or queue the task */
};

STAILQ_HEAD(task_list, task);

struct pool;

/* `name` is what `top -H` shows. The threads add `niceness` to the caller's. */
bool pool_new(struct pool **out, const char *name, unsigned threads, unsigned niceness,
              struct error *err);

/* Runs what is queued, then ends the threads. */
void pool_free(struct pool *pool);

/* Takes the whole list, under one lock and with one wake-up. Any thread may call. */
void pool_submit(struct pool *pool, struct task_list *tasks);

/* From now on, no more than this many tasks start side by side. Any thread may call. */
void pool_allow(struct pool *pool, unsigned tasks);

/* The CPU time of all its threads. Any thread may call. */
int64_t pool_cpu_ns(const struct pool *pool);

#endif
