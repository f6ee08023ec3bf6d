#include "daemon/loop.h"

#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

const struct error error_stopping = {ERROR_UNAVAILABLE, "the daemon is stopping"};
const char *const lane_names[LANE_COUNT] = {"bulk", "calls", "recordings", "appeals"};

LIST_HEAD(resident_list, resident);

struct loop {
    const struct crew *crew;
    struct event_base *base;
    struct event *bell, *tick, *deadline;
    pthread_t thread;
    bool started, stopping;
    struct task stop;
    unsigned drain_ms;

    struct task_list outboxes[LANE_COUNT], unhurried[LANE_COUNT], at_tick;
    struct resident_list residents;
    size_t jobs; /* submitted and not done */

    pthread_mutex_t lock; /* guards the next two */
    struct task_list inbox;
    bool rung; /* the loop will look at the inbox without being woken again */
    int bell_fd;
};

void timer_set(struct event *timer, int64_t ms)
{
    if (ms < 0)
        ms = 0;
    evtimer_add(timer, (&(struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000}));
}

static void run_all(struct task_list *tasks)
{
    for (struct task *task; (task = STAILQ_FIRST(tasks));) {
        STAILQ_REMOVE_HEAD(tasks, next);
        task->run(task);
    }
}

/* ---- Tasks from other threads ---- */

static void post(struct loop *loop, struct task *task, bool wake)
{
    pthread_mutex_lock(&loop->lock);
    STAILQ_INSERT_TAIL(&loop->inbox, task, next);
    const bool ring = wake && !loop->rung;
    loop->rung |= wake;
    pthread_mutex_unlock(&loop->lock);
    if (ring)
        eventfd_write(loop->bell_fd, 1);
}

void loop_post(struct loop *loop, struct task *task)
{
    post(loop, task, true);
}

static void read_inbox(struct loop *loop)
{
    struct task_list tasks = STAILQ_HEAD_INITIALIZER(tasks);
    pthread_mutex_lock(&loop->lock);
    STAILQ_CONCAT(&tasks, &loop->inbox);
    loop->rung = false;
    pthread_mutex_unlock(&loop->lock);
    run_all(&tasks);
}

static void on_bell(evutil_socket_t fd, short what, void *loop)
{
    (void)what, (void)loop;
    eventfd_read(fd, &(eventfd_t){0});
}

/* ---- Ticks ---- */

void loop_at_tick(struct loop *loop, struct task *task)
{
    STAILQ_INSERT_TAIL(&loop->at_tick, task, next);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct loop *loop = context;
    struct task_list tasks = STAILQ_HEAD_INITIALIZER(tasks);
    read_inbox(loop); /* first, so that the last tick's calls are free to go again */
    STAILQ_CONCAT(&tasks, &loop->at_tick);
    run_all(&tasks);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        STAILQ_CONCAT(&loop->outboxes[lane], &loop->unhurried[lane]);
}

/* ---- Jobs ---- */

static void run_done(struct task *task)
{
    struct job *job = OWNER(task, struct job, task);
    const struct error error = job->error; /* `done` may free or resubmit the job */
    job->loop->jobs--;
    job->done(job, error.code == ERROR_NONE ? NULL : &error);
}

static void send_back(struct job *job, const struct error *err, bool wake)
{
    job->error.code = ERROR_NONE;
    if (err) {
        job->error = *err;
        if (err->code == ERROR_NONE)
            error_set(&job->error, ERROR_INTERNAL, "a job failed without a cause");
    }
    job->task.run = run_done;
    post(job->loop, &job->task, wake);
}

static bool run_commit(struct store_tx *tx, void *context, struct error *err)
{
    struct job *job = context;
    return job->commit(job, tx, err);
}

static void on_committed(void *job, const struct error *err)
{
    send_back(job, err, true);
}

static void run_work(struct task *task)
{
    struct job *job = OWNER(task, struct job, task);
    struct error err;
    err.code = ERROR_NONE;
    if (job->work && !job->work(job, &err)) {
        send_back(job, &err, true);
    } else if (job->commit) {
        job->write = (struct store_job){.run = run_commit,
                                        .done = on_committed,
                                        .subject = job->subject,
                                        .context = job,
                                        .gathers = job->unhurried};
        store_write(job->loop->crew->store, &job->write);
    } else {
        send_back(job, NULL, !job->unhurried);
    }
}

void loop_submit(struct loop *loop, struct job *job)
{
    loop->jobs++;
    job->loop = loop;
    job->task.run = run_work;
    struct task_list *list = &(job->unhurried ? loop->unhurried : loop->outboxes)[job->lane];
    if (job->work)
        STAILQ_INSERT_TAIL(list, &job->task, next);
    else
        run_work(&job->task);
}

/* ---- Stopping ---- */

void loop_enter(struct loop *loop, struct resident *resident)
{
    LIST_INSERT_HEAD(&loop->residents, resident, link);
}

void loop_leave(struct resident *resident)
{
    LIST_REMOVE(resident, link);
}

/* All of them, if `actor` is NULL. */
static void stop_residents(struct loop *loop, enum stop_stage stage, const char *actor)
{
    /* One resident's stop may remove any other, so a marker keeps the place. */
    struct resident marker;
    loop_enter(loop, &marker);
    for (struct resident *next; (next = LIST_NEXT(&marker, link));) {
        loop_leave(&marker);
        LIST_INSERT_AFTER(next, &marker, link);
        if (!actor || (next->actor && strcmp(next->actor, actor) == 0))
            next->stop(next, stage);
    }
    loop_leave(&marker);
}

static void on_deadline(evutil_socket_t fd, short what, void *loop)
{
    (void)fd, (void)what;
    stop_residents(loop, STOP_NOW, NULL);
}

static void run_stop(struct task *task)
{
    struct loop *loop = OWNER(task, struct loop, stop);
    loop->stopping = true;
    stop_residents(loop, STOP_DRAIN, NULL);
    timer_set(loop->deadline, loop->drain_ms);
}

void loop_stop(struct loop *loop, unsigned drain_ms)
{
    loop->drain_ms = drain_ms;
    loop->stop.run = run_stop;
    loop_post(loop, &loop->stop);
}

struct revocation {
    struct task task;
    struct loop *loop;
    char actor[STORE_ACTOR_SIZE];
};

static void run_revocation(struct task *task)
{
    struct revocation *revocation = OWNER(task, struct revocation, task);
    stop_residents(revocation->loop, STOP_REVOKED, revocation->actor);
    free(revocation);
}

void loop_revoke(struct loop *loop, const char actor[STORE_ACTOR_SIZE])
{
    struct revocation *revocation = malloc(sizeof *revocation);
    if (!revocation)
        return;
    *revocation = (struct revocation){.task.run = run_revocation, .loop = loop};
    memcpy(revocation->actor, actor, STORE_ACTOR_SIZE);
    loop_post(loop, &revocation->task);
}

bool loop_is_stopping(const struct loop *loop)
{
    return loop->stopping;
}

/* ---- The thread ---- */

static void *run(void *context)
{
    struct loop *loop = context;
    for (;;) {
        read_inbox(loop);
        for (int lane = 0; lane < LANE_COUNT; lane++)
            pool_submit(loop->crew->pools[lane], &loop->outboxes[lane]);
        const bool busy = loop->jobs > 0 || !STAILQ_EMPTY(&loop->at_tick);
        if (loop->stopping && !busy && LIST_EMPTY(&loop->residents))
            return NULL;
        if (busy && !evtimer_pending(loop->tick, NULL))
            timer_set(loop->tick, loop->crew->tick_ms);
        if (event_base_loop(loop->base, EVLOOP_ONCE) < 0) {
            log_error("an event loop failed: %s", strerror(errno));
            abort();
        }
    }
}

bool loop_new(struct loop **out, const struct crew *crew, struct error *err)
{
    struct loop *loop = calloc(1, sizeof *loop);
    if (!loop)
        return FAIL_MEMORY(err);
    loop->crew = crew;
    pthread_mutex_init(&loop->lock, NULL);
    STAILQ_INIT(&loop->inbox);
    STAILQ_INIT(&loop->at_tick);
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        STAILQ_INIT(&loop->outboxes[lane]);
        STAILQ_INIT(&loop->unhurried[lane]);
    }
    loop->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (loop->bell_fd < 0 || !(loop->base = event_base_new()) ||
        !(loop->bell = event_new(loop->base, loop->bell_fd, EV_READ | EV_PERSIST, on_bell, loop)) ||
        !(loop->tick = evtimer_new(loop->base, on_tick, loop)) ||
        !(loop->deadline = evtimer_new(loop->base, on_deadline, loop)) ||
        event_add(loop->bell, NULL) != 0) {
        error_set(err, ERROR_EXHAUSTED, "cannot make an event loop: %s", strerror(errno));
        loop_free(loop);
        return false;
    }
    *out = loop;
    return true;
}

bool loop_start(struct loop *loop, struct error *err)
{
    const int failure = pthread_create(&loop->thread, NULL, run, loop);
    if (failure)
        return FAIL(err, ERROR_EXHAUSTED, "cannot start a thread: %s", strerror(failure));
    pthread_setname_np(loop->thread, "vivd-loop");
    loop->started = true;
    return true;
}

void loop_join(struct loop *loop)
{
    if (loop->started)
        pthread_join(loop->thread, NULL);
}

void loop_free(struct loop *loop)
{
    if (!loop)
        return;
    read_inbox(loop); /* what other loops posted after this one ended */
    struct event *events[] = {loop->bell, loop->tick, loop->deadline};
    for (size_t i = 0; i < COUNT(events); i++)
        if (events[i])
            event_free(events[i]);
    if (loop->base)
        event_base_free(loop->base);
    if (loop->bell_fd >= 0)
        close(loop->bell_fd);
    pthread_mutex_destroy(&loop->lock);
    free(loop);
}

struct event_base *loop_base(const struct loop *loop)
{
    return loop->base;
}
