#include "tests/fuzz/speaker.h"

#include "call/digits.h"
#include "call/talk.h"
#include "codecs/file.h"
#include "engine/talk_print.h"
#include "engine/voiceprint.h"

#include <math.h>

static struct samples digits_said(const char *path)
{
    struct samples audio;
    struct error err;
    require_ok(audio_file_read(&audio, path, SIDE_MONO, &err));
    const struct samples padded = joined(joined(quiet(300), amplified(audio, -6)), quiet(300));
    free(audio.data);
    return mixed(padded, quiet(padded.count / SAMPLES_PER_MS));
}

static bool start(struct call **out, const struct speaker *speaker, struct error *err)
{
    const struct models *models = speaker->system.models;
    const struct policy *policy = &speaker->system.policy;
    if (speaker->speech == SPEECH_DIGITS)
        return call_digits(out, models, policy, plain_pcm, &speaker->claim, "8417", err);
    return (speaker->speech == SPEECH_FREE ? call_talk : call_verify)(
        out, models, policy, plain_pcm, &speaker->claim, err);
}

/* NULL if it failed. */
static struct call *complete_call(const struct speaker *speaker, struct error *err)
{
    struct call *call = NULL;
    const struct samples audio = speaker->audio;
    if (start(&call, speaker, err) &&
        call_audio(call, (const uint8_t *)audio.data, audio.count * sizeof *audio.data, err) &&
        call_finish(call, err))
        return call;
    call_free(call);
    return NULL;
}

static void enrol(struct speaker *speaker)
{
    struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    struct error err;
    speaker->audio = said("rms", "pass", 6);
    if (speaker->speech == SPEECH_FREE) {
        speaker->audio = joined(trimmed(said("rms", "pass", 5)), speaker->audio);
        require_ok(talk_print_build(&speaker->claim.voiceprint, speaker->system.models,
                                    enrolment.takes, enrolment.take_count, &err));
        return;
    }
    if (speaker->speech == SPEECH_DIGITS) {
        const struct samples all = digits_said(BUILD_FOLDER "/tests/fuzz/build/all-digits.wav");
        speaker->audio = digits_said(BUILD_FOLDER "/tests/fuzz/build/four-digits.wav");
        for (size_t i = 0; i < enrolment.take_count; i++) {
            enrolment.takes[i] = amplified(all, -(double)i);
            enrolment.digits[i] = "0123456789";
        }
    }
    speaker->claim = enrolled(&speaker->system, &enrolment);
}

struct speaker speaker_enrolled(struct system system, enum speech speech)
{
    struct speaker speaker = {.speech = speech, .system = system};
    struct error err;
    speaker.system.policy.adapt = true;
    enrol(&speaker);
    struct call *call = complete_call(&speaker, &err);
    require_ok(call);
    /* Or the later stages of a call would go untried. */
    require(call_outcome(call)->verdict == VERDICT_ACCEPT);
    speaker.claim.adaptation = copy_bytes(call_adaptation(call));
    speaker.claim.recent = copy_bytes(call_fingerprint(call));
    call_free(call);
    return speaker;
}

void speaker_call(const struct speaker *speaker)
{
    struct error err = {0};
    struct call *call = complete_call(speaker, &err);
    if (!explained(call, &err))
        return;
    const struct outcome *outcome = call_outcome(call);
    require(outcome);
    if (outcome->verdict == VERDICT_ACCEPT) {
        require(outcome->scored && isfinite(outcome->score));
        call_replays(call, speaker->claim.recent);
    }
    if (call_adaptation(call).size) {
        struct voiceprint print;
        require_ok(voiceprint_unpack(&print, call_adaptation(call),
                                     models_id(speaker->system.models), &err));
        voiceprint_free(&print);
    }
    call_free(call);
}
