/* The engine and the calls, with each allocation failing in turn. A run that gets by without one
 * must give the very same outcome. */
#include "call/answer.h"
#include "call/digits.h"
#include "call/talk.h"
#include "tests/caller_fixture.h"
#include "tests/sweep.h"

static struct error err;
static struct system shipped;
static struct lexicon *lexicon;
static char *phones;

/* What the flows work on, and what they give. */
static struct enrolment enrolment;
static struct claim claim;
static struct samples audio;
static struct audio_format format;
static bool (*open_call)(struct call **out, struct error *error);
static struct result {
    int verdict, reason;
    float score;
    size_t bytes; /* of what is to be stored */
} result, usual;

static void check_result(bool ran)
{
    if (!ran)
        return;
    assert_int_equal(result.verdict, usual.verdict);
    assert_int_equal(result.reason, usual.reason);
    assert_true(result.score == usual.score);
    assert_int_equal(result.bytes, usual.bytes);
}

static void sweep_as_usual(const char *name, bool (*run)(struct error *error))
{
    assert_ok(run(&err));
    usual = result;
    sweep((struct flow){name, run, .check = check_result}, &faults->allocations);
}

static bool build(struct error *error)
{
    struct outcome outcome = {0};
    struct bytes voiceprint = {0};
    const bool ok = enrolment_check(&outcome, shipped.models, &enrolment, error) &&
                    enrolment_build(&voiceprint, shipped.models, &enrolment, error);
    result = (struct result){outcome.verdict, outcome.reason, 0, voiceprint.size};
    free(voiceprint.data);
    return ok;
}

static bool make_call(struct error *error)
{
    struct call *call = NULL;
    const bool ok = open_call(&call, error) &&
                    call_audio(call, (uint8_t *)audio.data, 2 * audio.count, error) &&
                    call_finish(call, error);
    if (ok) {
        const struct outcome *outcome = call_outcome(call);
        result = (struct result){outcome->verdict, outcome->reason, outcome->score,
                                 call_fingerprint(call).size + call_adaptation(call).size +
                                     call_recording(call).count};
    }
    call_free(call);
    return ok;
}

static void sweep_call(const char *name, __typeof__(open_call) open, struct samples heard)
{
    open_call = open;
    audio = heard;
    sweep_as_usual(name, make_call);
}

static bool open_take(struct call **out, struct error *error)
{
    return call_take(out, shipped.models, &shipped.policy, format, enrolment.phones, error);
}

static bool open_phrase(struct call **out, struct error *error)
{
    return call_verify(out, shipped.models, &shipped.policy, format, &claim, error);
}

static bool open_digits(struct call **out, struct error *error)
{
    return call_digits(out, shipped.models, &shipped.policy, format, &claim, "804173", error);
}

static bool open_answer(struct call **out, struct error *error)
{
    return call_answer(out, shipped.models, &shipped.policy, format, lexicon, "15213", error);
}

static bool open_talk(struct call **out, struct error *error)
{
    return call_talk(out, shipped.models, &shipped.policy, format, &claim, error);
}

static void a_pass_phrase(void **state)
{
    (void)state;
    for (int with_text = 0; with_text < 2; with_text++) {
        enrolment = takes_of("rms", with_text ? phones : "");
        claim = enrolled(&shipped, &enrolment);
        sweep_call("take", open_take, said("rms", "pass", 4));
        sweep_as_usual("enrolment", build);
        sweep_call("genuine", open_phrase, said("rms", "pass", 6));
        assert_int_equal(usual.verdict, VERDICT_ACCEPT);
        sweep_call("impostor", open_phrase, said("awb", "pass", 6));
        assert_int_equal(usual.verdict, VERDICT_REJECT);
        sweep_call("replay", open_phrase, said("rms", "pass", 1));
        assert_int_equal(usual.reason, REASON_REPLAY);
    }
}

/* Not PCM above 8 kHz: libsoxr doesn't check its allocations, and crashes without one. */
static void each_codec(void **state)
{
    (void)state;
    static const struct audio_format formats[] = {
        {ENCODING_ULAW, 0}, {ENCODING_G722, 0}, {ENCODING_L16, SAMPLE_RATE}};
    enrolment = takes_of("rms", "");
    for (size_t i = 0; i < COUNT(formats); i++) {
        format = formats[i];
        sweep_call("codec", open_take, part(said("rms", "pass", 4), 0, 1000));
    }
    format = plain_pcm;
}

static void digits_and_answers(void **state)
{
    (void)state;
    enrolment =
        (struct enrolment){"", {trimmed(said("rms", "pass", 1))}, 1, .digits = {"0123456789"}};
    sweep_as_usual("digit enrolment", build);
    claim = enrolled(&shipped, &enrolment);
    sweep_call("wrong digits", open_digits, said("rms", "other", 1));
    assert_int_not_equal(usual.verdict, VERDICT_ACCEPT);
    sweep_call("wrong answer", open_answer, said("rms", "other", 1));
    assert_true(usual.score < 0);
}

static struct samples talk_of(const char *caller, int takes)
{
    struct samples all = said(caller, "other", 1);
    for (int take = 0; take < takes; take++)
        all = joined(all, trimmed(said(caller, "pass", 1 + take % 8)));
    return all;
}

static void free_speech(void **state)
{
    (void)state;
    enrolment = (struct enrolment){"", {talk_of("rms", 10)}, 1, .talk = true};
    sweep_as_usual("free enrolment", build);
    claim = enrolled(&shipped, &enrolment);
    sweep_call("free impostor", open_talk, talk_of("slt", 3));
    assert_int_not_equal(usual.verdict, VERDICT_ACCEPT);
}

static bool load_models(struct error *error)
{
    struct models *models = NULL;
    const bool ok = models_load(&models, NULL, error);
    result =
        (struct result){.verdict = ok && !strcmp(models_id(models), models_id(shipped.models))};
    models_free(models);
    return ok;
}

static void loading(void **state)
{
    (void)state;
    sweep_as_usual("models", load_models);
    assert_true(usual.verdict);
}

static int begin(void **state)
{
    (void)state;
    shipped = system_named(NULL);
    format = plain_pcm;
    return !lexicon_load(&lexicon, NULL, &err) ||
           !lexicon_transcribe(&phones, lexicon, "my voice is my password", NULL, 0, &err);
}

static int end(void **state)
{
    free(phones);
    lexicon_free(lexicon);
    return callers_end(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_phrase),
        cmocka_unit_test(each_codec),
        cmocka_unit_test(digits_and_answers),
        cmocka_unit_test(free_speech),
        cmocka_unit_test(loading),
    };
    return cmocka_run_group_tests(tests, begin, end);
}
