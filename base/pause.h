/* The rests of a background thread, which another thread can end for good. */
#ifndef BASE_PAUSE_H
#define BASE_PAUSE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct pause {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool ended;
};

/* It needs no releasing. */
void pause_init(struct pause *pause);

/* False, and at once, if the thread should stop. */
bool pause_for(struct pause *pause, int64_t ms);

void pause_end(struct pause *pause);

#endif
