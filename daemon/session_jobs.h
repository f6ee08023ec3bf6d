/* The inside of a session, for its two halves. session.c runs on the loop, and sends out one job at
 * a time. session_jobs.c is what those do, on a worker and on the store's thread. */
#ifndef DAEMON_SESSION_JOBS_H
#define DAEMON_SESSION_JOBS_H

#include "daemon/backlog.h"
#include "daemon/detour.h"
#include "daemon/meter.h"
#include "daemon/session.h"

struct session {
    /* The loop's. Each packet touches the first few, which share a cache line. */
    struct backlog backlog;
    size_t appetite; /* the samples that it should hold before it is worth a worker's time */
    int64_t heard_ms;
    struct audio_format format; /* fixed once `begun` */
    bool begun, ended, busy, failed;
    struct daemon *daemon;
    struct loop *loop;
    const struct transport *transport;
    void *context; /* NULL once abandoned */
    struct resident resident;
    struct event *timer;
    int64_t opened_ms;
    /* From session_give_up(). It is fixed once `ended`, so the last job may read it. */
    struct outcome excuse;
    bool has_excuse;
    struct error failure;
    struct meter meter;

    /* The job's, while `busy`. */
    struct job job;
    struct backlog batch;
    size_t next_appetite;
    bool last_batch, concluded, has_news;
    struct outcome news;
    const char *failure_reason;
    char id[UUID_TEXT_SIZE];
    struct detour detour;
    struct attempt attempt;
    max_align_t mode_state[];
};

/* Each is a job's `work`, and sets its `commit` if there is anything to store. The first hears the
 * batch, and the second follows if that left a detour due. */
bool session_work(struct job *job, struct error *err);
bool session_take_detour(struct job *job, struct error *err);

/* A job's `commit`, for a call that ends in an error. */
bool session_commit_failure(struct job *job, struct store_tx *tx, struct error *err);

/* Whether the batch brought an accept that is committed like any other, but is not the call's end.
 */
bool session_is_followed(const struct session *session);

#endif
