#include "base/pause.h"

#include "base/clock.h"

void pause_init(struct pause *pause)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    *pause = (struct pause){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_cond_init(&pause->wake, &monotonic);
}

bool pause_for(struct pause *pause, int64_t ms)
{
    const int64_t until_ms = clock_monotonic_ms() + ms;
    const struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    pthread_mutex_lock(&pause->lock);
    for (int status = 0; !pause->ended && status == 0;)
        status = pthread_cond_timedwait(&pause->wake, &pause->lock, &until);
    const bool ended = pause->ended;
    pthread_mutex_unlock(&pause->lock);
    return !ended;
}

void pause_end(struct pause *pause)
{
    pthread_mutex_lock(&pause->lock);
    pause->ended = true;
    pthread_cond_signal(&pause->wake);
    pthread_mutex_unlock(&pause->lock);
}
