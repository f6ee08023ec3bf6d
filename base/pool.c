#include "base/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t wanted;
    struct task_list tasks;
    bool closing;
    unsigned running, allowed; /* tasks */
    unsigned thread_count, niceness;
    pthread_t threads[];
};

static bool may_start(const struct pool *pool)
{
    return !STAILQ_EMPTY(&pool->tasks) && pool->running < pool->allowed;
}

/* NULL once the pool is closing and empty. */
static struct task *take(struct pool *pool, bool finished_one)
{
    pthread_mutex_lock(&pool->lock);
    pool->running -= finished_one;
    while (!may_start(pool) && !pool->closing)
        pthread_cond_wait(&pool->wanted, &pool->lock);
    struct task *task = STAILQ_FIRST(&pool->tasks);
    if (task)
        STAILQ_REMOVE_HEAD(&pool->tasks, next);
    pool->running += task != NULL;
    const bool more = may_start(pool);
    pthread_mutex_unlock(&pool->lock);
    /* Each thread wakes the next, so a short list never wakes them all. */
    if (more)
        pthread_cond_signal(&pool->wanted);
    return task;
}

static void *serve(void *context)
{
    struct pool *pool = context;
    /* On Linux this "process" is the calling thread. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + (int)pool->niceness);
    for (struct task *task = take(pool, false); task; task = take(pool, true))
        task->run(task);
    return NULL;
}

bool pool_new(struct pool **out, const char *name, unsigned threads, unsigned niceness,
              struct error *err)
{
    struct pool *pool = calloc(1, sizeof *pool + threads * sizeof *pool->threads);
    if (!pool)
        return FAIL_MEMORY(err);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wanted, NULL);
    STAILQ_INIT(&pool->tasks);
    pool->allowed = threads;
    pool->niceness = niceness;
    while (pool->thread_count < threads) {
        const int failure = pthread_create(&pool->threads[pool->thread_count], NULL, serve, pool);
        if (failure) {
            pool_free(pool);
            return FAIL(err, ERROR_EXHAUSTED, "cannot start a thread: %s", strerror(failure));
        }
        pthread_setname_np(pool->threads[pool->thread_count++], name);
    }
    *out = pool;
    return true;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->wanted);
    for (unsigned i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->wanted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void pool_submit(struct pool *pool, struct task_list *tasks)
{
    if (STAILQ_EMPTY(tasks))
        return;
    pthread_mutex_lock(&pool->lock);
    STAILQ_CONCAT(&pool->tasks, tasks);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->wanted);
}

void pool_allow(struct pool *pool, unsigned tasks)
{
    pthread_mutex_lock(&pool->lock);
    pool->allowed = tasks;
    if (may_start(pool))
        pthread_cond_signal(&pool->wanted);
    pthread_mutex_unlock(&pool->lock);
}

int64_t pool_cpu_ns(const struct pool *pool)
{
    int64_t ns = 0;
    for (unsigned i = 0; i < pool->thread_count; i++) {
        clockid_t clock;
        struct timespec used;
        if (!pthread_getcpuclockid(pool->threads[i], &clock) && !clock_gettime(clock, &used))
            ns += (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
    }
    return ns;
}
