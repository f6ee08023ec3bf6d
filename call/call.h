/* The state machine of one call: audio in, one outcome out. Every transport and `viv eval` feed
 * this and nothing else. It does no I/O and reads no clock. One thread at a time may use a call.
 * The models must outlive it; every other argument is copied. */
#ifndef CALL_CALL_H
#define CALL_CALL_H

#include "call/outcome.h"
#include "call/policy.h"
#include "codecs/decoder.h"

/* What is known of the claimed speaker. The bytes are opaque outside the engine. */
struct claim {
    struct bytes voiceprint;
    struct bytes adaptation; /* may be empty; dropping it undoes all adaptation */
    struct bytes recent;     /* as for call_replays(); free speech compares each window with them */
    float carried;           /* outcome_carried() of this verification's last step, or 0 */
    /* For free speech, or NULL. It must outlive the call, and may grow between pieces of audio. */
    struct transcript *transcript;
};

struct call;

/* Starts a verification. A voiceprint from another model set is ERROR_PRECONDITION. */
bool call_verify(struct call **out, const struct models *models, const struct policy *policy,
                 struct audio_format format, const struct claim *claim, struct error *err);

/* Starts recording one enrolment take. `phones` is from lexicon_transcribe(), or "" for a phrase
 * with no text. The verdict is accept if the take is fit to hand to enrolment_check(). */
bool call_take(struct call **out, const struct models *models, const struct policy *policy,
               struct audio_format format, const char *phones, struct error *err);

void call_free(struct call *call);

/* These three are ignored once there is an outcome. After an error, only free the call. */
bool call_audio(struct call *call, const uint8_t *payload, size_t size, struct error *err);
/* `count` 8 kHz samples were lost. `next` is the payload after them, or NULL: push it next. */
bool call_loss(struct call *call, size_t count, const uint8_t *next, size_t next_size,
               struct error *err);
/* The sender left out `count` 8 kHz samples of silence, as with DTX or comfort noise. */
bool call_silence(struct call *call, size_t count, struct error *err);

/* No more audio will come, or none has come for too long: judges what was heard. */
bool call_finish(struct call *call, struct error *err);

/* How many more 8 kHz samples the call expects to need before it has an outcome or news. Until they
 * have come, handing it audio gains nothing. No outcome depends on whether this is heeded. */
size_t call_appetite(const struct call *call);

/* NULL while the call is still listening. */
const struct outcome *call_outcome(const struct call *call);

/* What there is to tell before the outcome, once: the latest score of free speech, as an
 * inconclusive outcome, or the accept after which a followed call listens on. */
bool call_news(struct outcome *out, struct call *call);

/* How far the call has ever got, whatever its outcome: someone has spoken, or what they said has
 * been weighed. From then on, the mere fact that it listens on tells them something. */
enum exposure { EXPOSURE_NONE, EXPOSURE_HEARD, EXPOSURE_WEIGHED };
enum exposure call_exposure(const struct call *call);

/* The audio of an accepted take, to be stored. It belongs to the call. */
struct samples call_recording(const struct call *call);

/* The adaptation to store after a confident accept, or an empty one. It belongs to the call. */
struct bytes call_adaptation(const struct call *call);

/* The fingerprint to store after an accept, or an empty one. It has under 1 KB, holds under any
 * model set, and belongs to the call. */
struct bytes call_fingerprint(const struct call *call);

/* Whether an accepted call replays one of `recent`: earlier calls' fingerprints, end to end. It
 * takes a microsecond for each. Damaged fingerprints count as a replay. */
bool call_replays(const struct call *call, struct bytes recent);

#endif
