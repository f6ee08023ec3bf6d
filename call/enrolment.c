#include "call/enrolment.h"

#include "call/digits.h"
#include "engine/fingerprint.h"
#include "engine/phrase.h"
#include "engine/phrase_enrol.h"
#include "engine/pretrained.h"
#include "engine/prompt.h"
#include "engine/talk_print.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(MAX_TAKES * sizeof(struct fingerprint) <= VOICEPRINT_TAKES_SIZE, "all takes fit");
_Static_assert((int)ENROLMENT_MAX_TAKES == (int)MAX_TAKES, "the engine takes every take");

enum { LONGEST_TAKE = 120 * SAMPLE_RATE, LEAST_FRAMES = 10 };

/* A take with less evidence than this, against the others' voiceprint, isn't one of them. */
static const float agreement = -0.5F;
/* The same for a take of digits: its voice, and its words. */
static const float digit_agreement = 1, word_agreement = -12;
/* And for free speech, whose takes come over different lines on different days. */
static const float talk_agreement = -1;

struct heard {
    struct hearing hearings[MAX_TAKES];
    struct utterance takes[MAX_TAKES];
    const struct samples *audio;
    char strings[MAX_TAKES][DIGITS_SIZE];
    const char *digits[MAX_TAKES]; /* NULL for a pass-phrase */
    size_t count;
};

static bool hear_takes(struct heard *out, const struct models *models,
                       const struct enrolment *enrolment, struct error *err)
{
    out->count = 0;
    out->audio = enrolment->takes;
    if (enrolment->take_count < 1 || enrolment->take_count > MAX_TAKES)
        return FAIL(err, ERROR_INVALID, "an enrolment has 1 to %d takes", MAX_TAKES);
    for (size_t i = 0; i < enrolment->take_count; i++) {
        if (enrolment->takes[i].count > LONGEST_TAKE)
            return FAIL(err, ERROR_INVALID, "take %zu is too long for a pass-phrase", i + 1);
        if (enrolment->digits[0] &&
            !digits_parse(out->strings[i], enrolment->digits[i] ? enrolment->digits[i] : "", err))
            return FAIL_WITHIN(err, "take %zu", i + 1);
        out->digits[i] = enrolment->digits[0] ? out->strings[i] : NULL;
        struct hearing *hearing = &out->hearings[out->count++];
        if (!hearing_of_recording(hearing, models->phones->kind, enrolment->takes[i], err))
            return false;
        if (hearing->levels.loud < LEAST_FRAMES)
            return FAIL(err, ERROR_INVALID, "take %zu holds no speech", i + 1);
        out->takes[i] = hearing_utterance(hearing);
    }
    return true;
}

static void release(struct heard *heard)
{
    for (size_t i = 0; i < heard->count; i++)
        hearing_free(&heard->hearings[i]);
}

static bool find_copy(struct outcome *out, const struct heard *heard, struct error *err)
{
    struct fingerprint prints[MAX_TAKES];
    for (unsigned i = 0; i < heard->count; i++) {
        struct probe probe;
        probe_make(&probe, heard->takes[i], heard->takes[i].loud);
        prints[i] = probe.print;
        for (unsigned j = 0; j < i; j++) {
            bool copy;
            if (!probe_find(&copy, &probe, fingerprint_packed(&prints[j]), err))
                return false;
            if (copy) {
                *out = (struct outcome){.verdict = VERDICT_REJECT,
                                        .reason = REASON_TAKE_COPY,
                                        .take = i + 1,
                                        .other_take = j + 1};
                return true;
            }
        }
    }
    return true;
}

static bool remember_takes(struct bytes *out, const struct heard *heard, struct error *err)
{
    *out = (struct bytes){malloc(VOICEPRINT_TAKES_SIZE), 0};
    if (!out->data)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < heard->count; i++) {
        struct probe probe;
        probe_make(&probe, heard->takes[i], heard->takes[i].loud);
        const struct bytes packed = fingerprint_packed(&probe.print);
        memcpy(out->data + out->size, packed.data, packed.size);
        out->size += packed.size;
    }
    return true;
}

/* A take can't be judged unless the others have all ten digits between them. */
static bool against_other_digits(float *out, const struct models *models, const struct heard *heard,
                                 size_t take, struct error *err)
{
    struct samples others[MAX_TAKES];
    const char *digits[MAX_TAKES];
    for (size_t i = 0; i + 1 < heard->count; i++) {
        others[i] = heard->audio[i + (i >= take)];
        digits[i] = heard->digits[i + (i >= take)];
    }
    *out = agreement;
    if (digits_missing(digits, heard->count - 1))
        return true;
    struct voiceprint print;
    struct prompt prompt = {0};
    struct phrase phrase = {
        .models = models, .print = &print, .search = SEARCH_VITERBI, .threshold = digit_agreement};
    struct reply_evidence evidence = {0};
    const bool ok = digits_enrol(&print, models, digits, others, heard->count - 1, err) &&
                    prompt_start(&prompt, &print, heard->digits[take], err) &&
                    prompt_judge(&evidence, &prompt, &phrase, heard->takes[take], err);
    *out = agreement + fminf(evidence.voice - digit_agreement, evidence.words - word_agreement);
    phrase_free(&phrase);
    prompt_free(&prompt);
    voiceprint_free(&print);
    return ok;
}

static bool against_the_others(float *out, const struct models *models, const char *phones,
                               const struct heard *heard, size_t take, struct error *err)
{
    if (heard->digits[take])
        return against_other_digits(out, models, heard, take, err);
    struct utterance others[MAX_TAKES];
    for (size_t i = 0; i + 1 < heard->count; i++)
        others[i] = heard->takes[i + (i >= take)];
    struct voiceprint print;
    struct phrase phrase = {
        .models = models, .print = &print, .search = SEARCH_VITERBI, .threshold = agreement};
    struct evidence evidence = {0};
    const bool ok = phrase_enrol(&print, models, phones, others, heard->count - 1, err) &&
                    phrase_judge(&evidence, &phrase, heard->takes[take], err);
    *out = evidence_total(evidence);
    phrase_free(&phrase);
    voiceprint_free(&print);
    return ok;
}

/* Of two takes that differ, nobody can say which is wrong, so that waits for a third. */
static bool find_odd_one(struct outcome *out, const struct models *models, const char *phones,
                         const struct heard *heard, struct error *err)
{
    float worst = agreement;
    for (unsigned i = 0; heard->count >= 3 && i < heard->count; i++) {
        float evidence;
        if (!against_the_others(&evidence, models, phones, heard, i, err))
            return false;
        if (evidence < worst) {
            worst = evidence;
            *out = (struct outcome){
                .verdict = VERDICT_REJECT, .reason = REASON_TAKE_DISAGREES, .take = i + 1};
        }
    }
    return true;
}

/* The latest take of free speech against those before it, as when it is the agent's side. */
static bool check_talk(struct outcome *out, const struct models *models,
                       const struct enrolment *enrolment, struct error *err)
{
    const size_t earlier = enrolment->take_count - 1;
    float evidence = talk_agreement;
    if (earlier && !talk_takes_compare(&evidence, models, enrolment->takes, earlier, err))
        return false;
    *out = evidence >= talk_agreement
               ? (struct outcome){.verdict = VERDICT_ACCEPT, .reason = REASON_MATCH}
               : (struct outcome){VERDICT_REJECT, REASON_TAKE_DISAGREES,
                                  .take = (unsigned)earlier + 1};
    return true;
}

bool enrolment_check(struct outcome *out, const struct models *models,
                     const struct enrolment *enrolment, struct error *err)
{
    struct heard heard;
    struct outcome outcome = {.verdict = VERDICT_ACCEPT, .reason = REASON_MATCH};
    if (enrolment->talk)
        return check_talk(out, models, enrolment, err);
    const bool ok = hear_takes(&heard, models, enrolment, err) &&
                    find_copy(&outcome, &heard, err) &&
                    (outcome.verdict != VERDICT_ACCEPT ||
                     find_odd_one(&outcome, models, enrolment->phones, &heard, err));
    *out = ok ? outcome : (struct outcome){0};
    release(&heard);
    return ok;
}

static bool build_print(struct bytes *voiceprint, const struct models *models,
                        const struct enrolment *enrolment, struct error *err)
{
    if (enrolment->talk)
        return talk_print_build(voiceprint, models, enrolment->takes, enrolment->take_count, err);
    struct heard heard;
    struct voiceprint print = {0};
    const bool ok =
        hear_takes(&heard, models, enrolment, err) &&
        (heard.digits[0]
             ? digits_enrol(&print, models, heard.digits, heard.audio, heard.count, err)
             : phrase_enrol(&print, models, enrolment->phones, heard.takes, heard.count, err) &&
                   remember_takes(&print.takes, &heard, err)) &&
        voiceprint_pack(voiceprint, &print, models->id, err);
    voiceprint_free(&print);
    release(&heard);
    return ok;
}

bool enrolment_build(struct bytes *voiceprint, const struct models *models,
                     const struct enrolment *enrolment, struct error *err)
{
    struct bytes built;
    if (!build_print(&built, models, enrolment, err))
        return false;
    if (models->pretrained && !enrolment->hurried &&
        !pretrained_enrol(&built, models->pretrained, enrolment->takes, enrolment->take_count,
                          err)) {
        free(built.data);
        return false;
    }
    *voiceprint = built;
    return true;
}
