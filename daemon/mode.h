/* What a call is for. A mode turns an order into a call, and its outcome into what is stored.
 * It knows nothing of transports, and a session nothing of modes but this interface. */
#ifndef DAEMON_MODE_H
#define DAEMON_MODE_H

#include "call/call.h"
#include "daemon/daemon.h"

enum { ORDER_PHONES_SIZE = 2048 };

/* What an authenticated client asked for. A plain value, from order_init() and a mode's setter. */
struct order {
    const struct mode *mode;
    struct store_grant grant;
    struct policy policy;
    char speaker[STORE_NAME_SIZE];
    char text[STORE_TEXT_SIZE];
    /* For enrolment. */
    char phones[ORDER_PHONES_SIZE];
    bool replace, finish;
};

/* What the client is told. A plain value. */
struct result {
    struct outcome outcome;
    bool adapted;
    bool enrolling; /* the rest holds something */
    bool enrolled;  /* `speaker` does */
    unsigned takes; /* kept */
    struct store_speaker speaker;
};

unsigned result_takes_needed(const struct result *result);

/* One order being carried out. One thread at a time has it. */
struct attempt {
    const struct daemon *daemon;
    struct order order;
    struct call *call;
    struct result result;
    void *state; /* the mode's: `state_size` bytes, zero at first */
};

struct mode {
    const char *action; /* in the audit trail */
    unsigned roles;
    size_t state_size;
    /* On a worker. Refuses an order that can't succeed, before the caller is asked to speak,
     * and sets its text to what they are to say. */
    bool (*check)(struct order *order, struct store_tx *tx, struct error *err);
    /* On a worker. Makes `attempt->call`. */
    bool (*start)(struct attempt *attempt, struct audio_format format, struct error *err);
    /* On a worker, once the call's outcome is in the result. Optional. */
    bool (*conclude)(struct attempt *attempt, struct error *err);
    /* On the store's thread, in the transaction that has the audit row. */
    bool (*commit)(struct attempt *attempt, struct store_tx *tx, struct error *err);
    void (*release)(void *state);
};

extern const struct mode mode_verify, mode_take;

bool order_init(struct order *order, const struct daemon *daemon, const struct mode *mode,
                const struct store_grant *grant, const char *speaker, struct error *err);

/* `rate` may be empty. */
bool order_set_rate(struct order *order, const char *rate, struct error *err);

bool order_set_phrase(struct order *order, const struct daemon *daemon, const char *text,
                      const struct pronunciation *own, size_t own_count, struct error *err);

/* Runs the mode's `check`. It reads the store, so no loop may call it. */
bool order_check(struct order *order, const struct daemon *daemon, struct error *err);

struct speaker_id order_speaker(const struct order *order);

/* A scratch tenant's name holds its choice of search, so that its token carries it to every call.
 * `search` may be empty, for the operator's. */
bool scratch_tenant_name(char name[STORE_NAME_SIZE], const char *search, struct error *err);

#endif
