/* Synthetic callers from tests/voices, and calls made with them. Whatever these functions return
 * lasts until callers_end(). */
#ifndef TESTS_CALLER_FIXTURE_H
#define TESTS_CALLER_FIXTURE_H

#include "call/call.h"
#include "call/enrolment.h"
#include "tests/testing.h"

#define PASS_PHONES "M AY | V OY S | IH Z | M AY | P AE S W ER D"

/* Not kal16: on these clean lines it is close enough to rms to be taken for him. */
extern const char *const callers[3];

/* A model set with its default policy. */
struct system {
    struct models *models;
    struct policy policy;
};

struct system system_named(const char *name);

/* A cmocka group teardown. */
int callers_end(void **state);

/* `phrase` is "pass", with takes 1 to 8, or "other", with 1 and 2. */
struct samples said(const char *caller, const char *phrase, int take);

/* The same without the quiet around it. */
struct samples trimmed(struct samples audio);

struct samples part(struct samples audio, size_t from_ms, size_t ms);
struct samples joined(struct samples first, struct samples second);
struct samples mixed(struct samples audio, struct samples added);
struct samples amplified(struct samples audio, double db);
struct samples noise(size_t ms, double db);
/* Two sines, each at `db` below full scale, over a quiet line. */
struct samples tones(size_t ms, double hz, double other_hz, double db);
struct samples quiet(size_t ms);

/* Takes 1 to 3 of the pass-phrase. */
struct enrolment takes_of(const char *caller, const char *phones);
struct claim enrolled(const struct system *system, const struct enrolment *enrolment);

/* Feeds a call in pieces of `bytes`, or of seeded sizes if that is 0, and finishes it. */
struct outcome fed(struct call *call, struct samples audio, size_t bytes);

/* Sets `*adaptation`, unless that is NULL. */
struct outcome verified(const struct system *system, const struct claim *claim,
                        struct samples audio, struct bytes *adaptation);

extern const struct audio_format plain_pcm;

#define assert_outcome(result, expected_verdict, expected_reason)                                  \
    do {                                                                                           \
        const struct outcome got = (result);                                                       \
        if (got.verdict != (expected_verdict) || got.reason != (expected_reason))                  \
            fail_msg("%s: %s, %s, with evidence %.2f at %u ms", #result,                           \
                     verdict_name(got.verdict), reason_name(got.reason), got.evidence,             \
                     got.audio_ms);                                                                \
    } while (0)

#define assert_accepted(outcome) assert_outcome(outcome, VERDICT_ACCEPT, REASON_MATCH)

#endif
