/* An event loop on a thread of its own. It owns sockets and calls, never blocks, and hands all else
 * to workers as jobs. Only the loop's thread may call, except where noted.
 *
 *     loop ── work ──▶ worker ── commit ──▶ store's thread
 *       ▲                │                     │
 *       └───── done ─────┴─────────────────────┘
 */
#ifndef DAEMON_LOOP_H
#define DAEMON_LOOP_H

#include "base/pool.h"
#include "store/store.h"

#include <event2/event.h>

/* Live calls have workers of their own, so that other work never queues ahead of them. So has
 * audio that comes faster than it is spoken, which must not wait for bulk work either, and so
 * have the doubtful calls that appeal to the pretrained network. */
enum lane { LANE_BULK, LANE_CALLS, LANE_RECORDINGS, LANE_APPEALS, LANE_COUNT };
extern const char *const lane_names[LANE_COUNT];

/* What all loops share. */
struct crew {
    struct pool *pools[LANE_COUNT];
    struct store *store;
    unsigned tick_ms;
};

struct loop;

/* From loop_submit() until `done`, the job and all it refers to belong to other threads. */
struct job {
    /* Either may be NULL. `commit` runs only if `work` succeeded, and `work` may set it. */
    bool (*work)(struct job *job, struct error *err);
    bool (*commit)(struct job *job, struct store_tx *tx, struct error *err);
    /* `err` is NULL on success, and any commit is then on disk. */
    void (*done)(struct job *job, const struct error *err);
    enum lane lane;
    int64_t subject; /* of its commit, as in a store_job; `work` may set it */
    bool unhurried;  /* it starts at the next tick, and a success with no commit returns at one */

    /* The rest is the loop's. */
    struct loop *loop;
    struct task task;
    struct store_job write;
    struct error error;
};

enum stop_stage {
    STOP_DRAIN = 1, /* finish what is in progress, and start nothing */
    STOP_NOW,       /* wait for nothing but jobs */
    STOP_REVOKED,   /* the same for one resident, whose token is no more */
};

extern const struct error error_stopping;

/* Something that keeps a stopping loop alive until it leaves. The newest is told to stop first. */
struct resident {
    void (*stop)(struct resident *resident, enum stop_stage stage);
    LIST_ENTRY(resident) link;
    const char *actor; /* of the grant that it works under, or NULL */
};

/* These five are for the main thread. Join every loop before freeing any, or the crew. */
bool loop_new(struct loop **out, const struct crew *crew, struct error *err);
bool loop_start(struct loop *loop, struct error *err);
void loop_stop(struct loop *loop, unsigned drain_ms);
void loop_join(struct loop *loop);
void loop_free(struct loop *loop);

struct event_base *loop_base(const struct loop *loop);
bool loop_is_stopping(const struct loop *loop);

/* Runs a task on the loop. Any thread may call. */
void loop_post(struct loop *loop, struct task *task);

/* Stops the residents that work for a grant's actor, unless out of memory. Any thread may call. */
void loop_revoke(struct loop *loop, const char actor[STORE_ACTOR_SIZE]);

/* Runs a task at the next tick. Ticks gather many calls' audio into one wake-up of the workers. */
void loop_at_tick(struct loop *loop, struct task *task);

void loop_submit(struct loop *loop, struct job *job);

void loop_enter(struct loop *loop, struct resident *resident);
void loop_leave(struct resident *resident);

/* Sets a timer, or moves one that is already set. */
void timer_set(struct event *timer, int64_t ms);

#endif
