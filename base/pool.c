#include "base/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t wanted;
    struct task_list tasks;
    bool closing;
    unsigned thread_count;
    pthread_t threads[];
};

/* NULL once the pool is closing and empty. */
static struct task *take(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (STAILQ_EMPTY(&pool->tasks) && !pool->closing)
        pthread_cond_wait(&pool->wanted, &pool->lock);
    struct task *task = STAILQ_FIRST(&pool->tasks);
    if (task)
        STAILQ_REMOVE_HEAD(&pool->tasks, next);
    const bool more = !STAILQ_EMPTY(&pool->tasks);
    pthread_mutex_unlock(&pool->lock);
    /* Each thread wakes the next, so a short list never wakes them all. */
    if (more)
        pthread_cond_signal(&pool->wanted);
    return task;
}

static void *serve(void *pool)
{
    for (struct task *task; (task = take(pool));)
        task->run(task);
    return NULL;
}

bool pool_new(struct pool **out, const char *name, unsigned threads, struct error *err)
{
    struct pool *pool = calloc(1, sizeof *pool + threads * sizeof *pool->threads);
    if (!pool)
        return FAIL_MEMORY(err);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wanted, NULL);
    STAILQ_INIT(&pool->tasks);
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
