/* What a call is for. A mode turns an order into a call, and its outcome into what is stored.
 * It knows nothing of transports, and a session nothing of modes but this interface. */
#ifndef DAEMON_MODE_H
#define DAEMON_MODE_H

#include "call/digits.h"
#include "daemon/daemon.h"
#include "daemon/dictation.h"
#include "daemon/sightings.h"

enum { ORDER_PHONES_SIZE = 2048 };

enum ask { ASK_NOTHING, ASK_PHRASE, ASK_DIGITS, ASK_ANSWER, ASK_FREE };

/* Lower case: "phrase", "digits", "answer", "free". Nothing is "". */
const char *ask_name(enum ask ask);
bool ask_parse(enum ask *out, const char *name, struct error *err);

/* One thing to ask a caller. All zeros is nothing. */
struct step {
    char id[UUID_TEXT_SIZE], prompt[STORE_TEXT_SIZE];
    enum ask ask;
    bool enrolling; /* the reply is a take */
    unsigned expires_in_ms;
};

/* What a verification has learnt in its steps so far. Evidence is in log-likelihood ratios. */
struct chain_state {
    unsigned repeats, answered;
    float carried;              /* from the voice */
    float answers, best_answer; /* the sum, and its greatest positive term */
    float worst_answer;         /* its lowest term, if one is negative */
    int64_t questions_revision; /* 0 until a question is asked */
    bool replayed, passed;      /* a recording was caught; the questions were passed */
    bool listed;                /* the voice is on a watch list that holds */
};

/* A step that awaits its reply, with all that its verification has learnt. A plain value. */
struct pending {
    char speaker[STORE_NAME_SIZE];
    double false_accept_rate;
    struct chain_state chain;
    struct step step;
};

/* What an authenticated client asked for. A plain value, from order_init() and a mode's setter. */
struct order {
    const struct mode *mode;
    struct store_grant grant;
    struct policy policy;
    char speaker[STORE_NAME_SIZE];
    enum store_print print;
    char text[STORE_TEXT_SIZE];
    struct chain_state chain;
    char ticket[UUID_TEXT_SIZE]; /* for free speech from a switch, where its transcript is sent */
    bool load;  /* a load test's: it costs what a real call does, but may repeat a recording */
    bool trial; /* a scratch tenant chose `text`, and no step follows */
    /* For identification, which has no speaker. */
    char group[STORE_NAME_SIZE];
    bool patient;
    /* For enrolment. A take of digits has no phones. */
    char phones[ORDER_PHONES_SIZE];
    char language[STORE_LANGUAGE_SIZE]; /* of a transcript; may be empty */
    bool replace, finish;
    char consent[STORE_NAME_SIZE]; /* a reference to it; may be empty */
    bool needs_consent;            /* the site requires such a reference */
};

/* What the client is told. A plain value. */
struct result {
    struct outcome outcome;
    bool adapted;
    struct step next;
    struct sightings sightings;
    int64_t locked_until_ms; /* Unix time, if the speaker is locked now */
    /* The rest holds something after a take. After an automatic one, `outcome` is still the
     * verification's, and `take_reason` is the take's. */
    bool enrolling, automatic;
    enum reason take_reason;
    unsigned takes; /* kept */
    unsigned takes_needed;
    char next_digits[DIGITS_SIZE];
    bool enrolled; /* `speaker` holds something */
    struct store_speaker speaker;
};

unsigned result_takes_needed(const struct result *result);

/* See daemon/lockout.h. */
enum try_stage { TRY_UNSEEN, TRY_HELD, TRY_SPENT, TRY_OVER };

/* One order being carried out. One thread at a time has it. */
struct attempt {
    const struct daemon *daemon;
    struct order order;
    struct call *call;
    struct dictation dictation;
    struct result result;
    bool watched; /* its tenant had a watch list when it began */
    bool voiced;  /* the call scored an utterance, whatever the result tells */
    struct {
        enum try_stage stage, next; /* as the store has it, and as the running job will leave it */
        int64_t held_until_ms;
    } try;
    void *state; /* the mode's: `state_size` bytes, zero at first */
};

struct mode {
    const char *action; /* in the audit trail */
    enum ask ask;       /* the kind of step that it hears the reply to, if any */
    unsigned roles;
    size_t state_size;
    /* On a worker. Refuses an order that can't succeed, before the caller is asked to speak,
     * and sets its text to what they are to say. */
    bool (*check)(struct order *order, struct store_tx *tx, struct error *err);
    /* On a worker. Makes `attempt->call`. */
    bool (*start)(struct attempt *attempt, struct audio_format format, struct error *err);
    /* On a worker, once the call's outcome is in the result. Optional. */
    bool (*conclude)(struct attempt *attempt, struct error *err);
    /* On the store's thread: the last word on the outcome, before it is audited. Optional. */
    bool (*settle)(struct attempt *attempt, struct store_tx *tx, struct error *err);
    /* In the same transaction, after the audit row. */
    bool (*commit)(struct attempt *attempt, struct store_tx *tx, struct error *err);
    void (*release)(void *state); /* optional */
    /* What the call is for once it has been accepted, if it may listen on. It keeps the state. */
    const struct mode *sequel;
};

extern const struct mode mode_verify, mode_digits, mode_answer, mode_free, mode_take, mode_identify,
    mode_automatic_take;

/* The mode that verifies this kind of reply. */
const struct mode *mode_of_ask(enum ask ask);

bool order_init(struct order *order, const struct daemon *daemon, const struct mode *mode,
                const struct store_grant *grant, const char *speaker, struct error *err);

/* In place of order_init(). `patient` is as for call_identify(). */
bool order_identify(struct order *order, const struct daemon *daemon,
                    const struct store_grant *grant, const char *group, bool patient,
                    struct error *err);

/* `rate` may be empty. */
bool order_set_rate(struct order *order, const char *rate, struct error *err);

bool order_set_phrase(struct order *order, const struct daemon *daemon, const char *text,
                      const struct pronunciation *own, size_t own_count, struct error *err);

/* Makes a take one of digits. With no text, the mode's `check` draws them. */
bool order_set_digits(struct order *order, const char *text, struct error *err);

/* Makes a take one of free speech. */
void order_set_free(struct order *order);

/* Keeps the language of a tag such as "es-MX", which may be empty. */
bool order_set_language(struct order *order, const char *tag, struct error *err);

bool order_is_utf8(const char *text);

/* Runs the mode's `check`. It reads the store, so no loop may call it. */
bool order_check(struct order *order, const struct daemon *daemon, struct error *err);

struct speaker_id order_speaker(const struct order *order);

/* A scratch tenant's name holds its choices, so that its token carries them to every call.
 * `search` may be empty, for the operator's. */
bool scratch_tenant_name(char name[STORE_NAME_SIZE], const char *search, bool load,
                         struct error *err);
bool grant_is_load(const struct store_grant *grant);

#endif
