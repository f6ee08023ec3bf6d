/* Tasks, lists of them, and a pool of threads that runs them in the order given.
 * A task is embedded in whatever it works on, so queueing one cannot fail. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/error.h"

#include <stddef.h>
#include <sys/queue.h>

/* The `type` whose `member` is at `pointer`. */
#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct task {
    STAILQ_ENTRY(task) next;
    void (*run)(struct task *task); /* may free or queue the task */
};

STAILQ_HEAD(task_list, task);

struct pool;

/* `name` is what `top -H` shows. */
bool pool_new(struct pool **out, const char *name, unsigned threads, struct error *err);

/* Runs what is queued, then ends the threads. */
void pool_free(struct pool *pool);

/* Takes the whole list, under one lock and with one wake-up. Any thread may call. */
void pool_submit(struct pool *pool, struct task_list *tasks);

#endif
