/* What a daemon remembers: tenants, tokens, speakers and the audit trail. docs/storage.md has the
 * files, the encryption and what survives a crash.
 *
 * Every query runs in a transaction. A reader takes one from store_read_begin(), on any thread; it
 * sees every acknowledged write, and never waits for the writer. All writes run on the store's own
 * thread, as jobs that share one commit and are acknowledged once that is on disk.
 *
 * PostgreSQL has several such threads, and other daemons have theirs. Still no two jobs run at once
 * unless they name different subjects, so a job can rely on what it has read.
 *
 * Arguments are only borrowed. Names are compared byte for byte. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "base/bytes.h"
#include "base/error.h"

#define STORE_DEFAULT_TENANT "default"
#define STORE_TOKEN_FILE "admin.token" /* in the state folder: one line */

/* Sizes include the NUL. */
enum {
    STORE_NAME_SIZE = 129,
    STORE_TEXT_SIZE = 513,
    STORE_TOKEN_SIZE = 69,
    STORE_ACTOR_SIZE = 48,
    STORE_LANGUAGE_SIZE = 9,
    STORE_MAX_TAKES = 5,
    STORE_MAX_QUESTIONS = 8,
    STORE_MAX_FINGERPRINTS = 20,
};

struct store;
struct store_tx;

/* Opens a state folder, and keeps other processes out of it. The first start makes the folder,
 * the key, the default tenant and its admin token. Scratch tenants left by a crash are erased.
 * `key_path` may be NULL, for the one in the folder. */
bool store_open(struct store **out, const char *folder, const char *key_path, struct error *err);

struct store_server {
    const char *address; /* libpq's connection string */
    unsigned timeout_ms; /* of silence, after which the database is away */
    unsigned writers;    /* threads for jobs that have a subject */
};

/* The same with the database in PostgreSQL, unless `server` is NULL. */
bool store_open_on(struct store **out, const char *folder, const char *key_path,
                   const struct store_server *server, struct error *err);

/* Whether it is a connection string. The error never quotes it. */
bool store_check_address(const char *address, struct error *err);

/* While PostgreSQL doesn't answer, every read and job is ERROR_UNAVAILABLE at once. */
bool store_is_away(const struct store *store);

/* Finishes the jobs already given. No read may be open. */
void store_close(struct store *store);

/* Keep a read short: an erasure is acknowledged only when all older reads have ended. */
bool store_read_begin(struct store_tx **out, struct store *store, struct error *err);
void store_read_end(struct store_tx *tx); /* takes NULL */

/* Queries that take effect together, or not at all if this returns false. */
typedef bool store_change(struct store_tx *tx, void *context, struct error *err);

/* Names the one speaker whose rows a job changes, or some other thing that has a name. */
int64_t store_subject(const char *tenant, const char *name);

/* The caller owns a job, and leaves it alone from store_write() until `done` is called. */
struct store_job {
    store_change *run;
    void (*done)(void *context, const struct error *err); /* `err` is NULL on success */
    void *context;
    int64_t subject; /* 0 if it needs the whole database to itself */
    bool gathers; /* others are close behind, and are worth a moment's wait to share its commit */
    struct store_job *next; /* the store's */
};

/* Never blocks. Jobs of one subject run in order; both callbacks run on the store's thread, and
 * must be quick. A job that erases may be done after later ones. */
void store_write(struct store *store, struct store_job *job);

/* The same for a thread that may block. */
bool store_write_wait(struct store *store, store_change *run, void *context, struct error *err);
bool store_write_about(struct store *store, int64_t subject, store_change *run, void *context,
                       struct error *err);

struct store_erased {
    char tenant[STORE_NAME_SIZE], name[STORE_NAME_SIZE];
};

bool store_is_erased(const struct store_erased *who, size_t count, const char *tenant,
                     const char *name);

/* For whatever keeps a speaker's secrets in memory. It is called on the store's thread once any
 * erasure is committed, and before that is acknowledged. `who` are those erased whole, by name.
 * It is called with nobody once older reads have ended too, after a group has changed, and
 * within two seconds of another daemon's erasure. Two threads may call it at once. */
struct store_listener {
    void (*erased)(void *context, const struct store_erased *who, size_t count);
    void *context;
    struct store_listener *next; /* the store's */
};

/* The caller owns the listener, which must last until store_close(). */
void store_listen(struct store *store, struct store_listener *listener);

/* Below, the queries named get and list work in any transaction, and the rest only in a job. */

/* ---- Tenants and tokens ---- */

enum role { ROLE_VERIFY, ROLE_ENROL, ROLE_MONITOR, ROLE_ADMIN };

/* What a token's bearer may do. */
struct store_grant {
    char tenant[STORE_NAME_SIZE];
    enum role role;
    bool scratch;                 /* the tenant is a scratch one */
    char actor[STORE_ACTOR_SIZE]; /* names the bearer in the audit trail */
};

/* A tenant's or speaker's name is 1 to 128 bytes of UTF-8, with no control characters and no space
 * at either end. Whatever stores a name checks it; call this to refuse one sooner. */
bool store_check_name(const char *name, struct error *err);

bool store_add_tenant(struct store_tx *tx, const char *tenant, bool scratch, struct error *err);

/* Erases a tenant with its tokens, speakers and audit rows. */
bool store_erase_tenant(struct store_tx *tx, const char *tenant, struct error *err);

/* Makes a token, of which only a hash is kept. */
bool store_add_token(struct store_tx *tx, const char *tenant, enum role role,
                     char token[STORE_TOKEN_SIZE], struct error *err);

/* An unknown token is ERROR_UNAUTHENTICATED. */
bool store_get_grant(struct store_tx *tx, const char *token, struct store_grant *out,
                     struct error *err);

/* ---- Speakers ---- */

/* A speaker may have a voiceprint of each kind, with its own takes, draft and fingerprints. */
enum store_print { PRINT_PHRASE, PRINT_DIGITS, PRINT_FREE, PRINT_KINDS };

/* What a voiceprint is for, in a message: "a pass-phrase". */
const char *store_print_name(enum store_print print);

struct speaker_id {
    const char *tenant, *name;
    enum store_print print; /* the one that a query is about, if it is about one */
};

/* A speaker exists while they have a voiceprint, a draft (an enrolment in progress) or questions.
 * All but the last line's members describe the voiceprint that was asked about. */
struct store_speaker {
    char name[STORE_NAME_SIZE];
    char text[STORE_TEXT_SIZE];     /* the enrolled phrase, else the draft's; may be empty */
    char model_id[STORE_NAME_SIZE]; /* empty until enrolled */
    int64_t enrolled_ms;            /* Unix time, or 0 */
    unsigned takes, draft_takes;
    int64_t adapted_ms; /* likewise, of the latest adaptation */
    unsigned digit_takes, free_takes, questions;
};

/* A phrase and its recordings. A get fills it with memory for store_takes_free(). */
struct store_takes {
    enum store_print print;
    const char *text, *phones; /* may be empty */
    struct samples takes[STORE_MAX_TAKES];
    const char *digits[STORE_MAX_TAKES]; /* what each says, if they are of digits; else NULL */
    /* For a draft of free speech: each take's packed word counts, and their language. Any may be
     * NULL. */
    const char *bigrams[STORE_MAX_TAKES], *language;
    size_t count;
    int64_t revision; /* of the draft or voiceprint that was read; 0 if there was none */
    struct bytes memory;
};

/* What a verification needs. A get fills it with memory for store_voiceprint_free(). */
struct store_voiceprint {
    struct bytes voiceprint, adaptation; /* the second may be empty */
    char model_id[STORE_NAME_SIZE];
    int64_t revision; /* new with each enrolment, rebuild and dropped adaptation */
};

/* Both wipe what they free, and take a zeroed struct. */
void store_takes_free(struct store_takes *takes);
void store_voiceprint_free(struct store_voiceprint *voiceprint);

/* An unknown speaker is ERROR_NOT_FOUND, here and below unless it says otherwise. */
bool store_get_speaker(struct store_tx *tx, struct speaker_id id, struct store_speaker *out,
                       struct error *err);

/* Up to `limit` speakers in order of name, from the first after `after.name` ("" to start). */
bool store_list_speakers(struct store_tx *tx, struct speaker_id after, struct store_speaker *out,
                         size_t limit, size_t *count, struct error *err);

/* Once acknowledged, no file holds the key to the speaker's secrets. Their audit rows stay. */
bool store_erase_speaker(struct store_tx *tx, struct speaker_id id, struct error *err);

/* With no draft, or no such speaker, gives no takes and revision 0. */
bool store_get_draft(struct store_tx *tx, struct speaker_id id, struct store_takes *out,
                     struct error *err);

/* Replaces the draft, or drops it if `draft` has no takes. `draft->revision` is that of the draft
 * as it was read: if another has been put since, this is ERROR_ABORTED. */
bool store_put_draft(struct store_tx *tx, struct speaker_id id, const struct store_takes *draft,
                     struct error *err);

/* Erases a batch of any tenant's drafts that were last put before a Unix time. The second applies
 * to speakers with questions, whose takes may come one to a phone call. Repeat while `*more`. */
bool store_expire_drafts(struct store_tx *tx, int64_t before_ms, int64_t questioned_before_ms,
                         bool *more, struct error *err);

/* Keeps a voiceprint with its takes, and drops any draft and adaptation. Over another voiceprint
 * it is ERROR_EXISTS, unless `replace`. Takes with a revision came from the draft, which must not
 * have changed since: else ERROR_ABORTED. */
bool store_enrol(struct store_tx *tx, struct speaker_id id, const struct store_takes *takes,
                 const char *model_id, struct bytes voiceprint, bool replace, struct error *err);

/* A speaker with only a draft is ERROR_NOT_FOUND too. */
bool store_get_voiceprint(struct store_tx *tx, struct speaker_id id, struct store_voiceprint *out,
                          struct error *err);

/* The takes that the voiceprint was built from, for building it again under other models. */
bool store_get_takes(struct store_tx *tx, struct speaker_id id, struct store_takes *out,
                     struct error *err);

/* The next two put what was computed from the voiceprint or takes of `revision`. If that has been
 * replaced or erased meanwhile, they succeed and change nothing. A rebuild drops the adaptation. */
bool store_put_rebuilt(struct store_tx *tx, struct speaker_id id, int64_t revision,
                       const char *model_id, struct bytes voiceprint, struct error *err);
bool store_put_adaptation(struct store_tx *tx, struct speaker_id id, int64_t revision,
                          struct bytes adaptation, struct error *err);

bool store_drop_adaptation(struct store_tx *tx, struct speaker_id id, struct error *err);

/* ---- Questions ---- */

/* A get fills it with memory for store_questions_free(), which wipes it. */
struct store_questions {
    struct {
        const char *prompt, *answer;
    } items[STORE_MAX_QUESTIONS];
    size_t count;
    bool enrols;               /* a caller who passes gives a take of this phrase: */
    const char *text, *phones; /* may be empty */
    int64_t revision;          /* new with each put; 0 if there are none */
    struct bytes memory;
};

void store_questions_free(struct store_questions *questions);

/* A speaker with no questions gives a count of 0. */
bool store_get_questions(struct store_tx *tx, struct speaker_id id, struct store_questions *out,
                         struct error *err);

/* Replaces the questions, and adds the speaker if need be. With none, it drops them. */
bool store_put_questions(struct store_tx *tx, struct speaker_id id,
                         const struct store_questions *questions, struct error *err);

/* ---- Fingerprints of accepted attempts ---- */

/* A get fills it with memory for store_fingerprints_free(). */
struct store_fingerprints {
    struct bytes joined; /* end to end, newest first */
    uint16_t sizes[STORE_MAX_FINGERPRINTS];
    struct bytes memory;
};

void store_fingerprints_free(struct store_fingerprints *fingerprints);

bool store_get_fingerprints(struct store_tx *tx, struct speaker_id id,
                            struct store_fingerprints *out, struct error *err);

/* Adds one to those `known`, which this job has just got, and forgets the oldest once there are too
 * many. They outlast the voiceprint's replacement. */
bool store_add_fingerprint(struct store_tx *tx, struct speaker_id id,
                           const struct store_fingerprints *known, struct bytes fingerprint,
                           struct error *err);

/* ---- Audit ---- */

/* One attempt or administrative act. Any text but the tenant and the action may be NULL. */
struct store_audit {
    struct speaker_id speaker;
    const char *action; /* "verify", "take", "enrol", "delete" */
    const char *actor;  /* a grant's, or "vivd" for the daemon's own acts */
    const char *detail; /* in the clear, and outlasts the speaker: nothing secret or personal */
    const char *call_id, *transport, *verdict, *reason, *model_id;
    bool scored;
    double score;
    unsigned speech_ms;
};

/* Adds a row with the time. */
bool store_add_audit(struct store_tx *tx, const struct store_audit *row, struct error *err);

#endif
