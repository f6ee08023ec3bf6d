/* One pass-phrase call, from samples to its outcome. */
#include "tests/caller_fixture.h"

static struct system standard;
static struct claim claims[COUNT(callers)];

static int enrol_all(void **state)
{
    (void)state;
    standard = system_named("default");
    for (size_t i = 0; i < COUNT(callers); i++) {
        const struct enrolment enrolment = takes_of(callers[i], PASS_PHONES);
        claims[i] = enrolled(&standard, &enrolment);
    }
    return 0;
}

static struct outcome call_as(size_t caller, struct samples audio)
{
    return verified(&standard, &claims[caller], audio, NULL);
}

static struct outcome take_of(struct samples audio)
{
    struct call *call;
    struct error err;
    assert_ok(call_take(&call, standard.models, &standard.policy, plain_pcm, PASS_PHONES, &err));
    const struct outcome outcome = fed(call, audio, 320);
    call_free(call);
    return outcome;
}

static struct samples genuine(size_t caller)
{
    return said(callers[caller], "pass", 6);
}

static void only_the_speaker_with_the_phrase_gets_in(void **state)
{
    (void)state;
    struct system system = standard;
    for (system.policy.search = 0; system.policy.search <= SEARCH_BEAM; system.policy.search++) {
        for (size_t i = 0; i < COUNT(callers); i++) {
            const struct samples wrong = said(callers[i], "other", 1);
            assert_accepted(verified(&system, &claims[i], genuine(i), NULL));
            assert_int_equal(verified(&system, &claims[i], wrong, NULL).verdict, VERDICT_REJECT);
            for (size_t j = 0; j < COUNT(callers); j++)
                assert_true(i == j || verified(&system, &claims[i], genuine(j), NULL).verdict ==
                                          VERDICT_REJECT);
        }
    }
}

static void cutting_the_audio_changes_nothing(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, 2, 161, 2560, 1 << 20};
    const struct samples calls[] = {genuine(0), genuine(1), said(callers[0], "other", 1),
                                    joined(tones(300, 697, 1209, -12), genuine(0))};
    for (size_t i = 0; i < COUNT(calls); i++) {
        const struct outcome usual = call_as(0, calls[i]);
        assert_true(usual.scored);
        for (size_t j = 0; j < COUNT(sizes); j++) {
            struct call *call;
            struct error err;
            assert_ok(
                call_verify(&call, standard.models, &standard.policy, plain_pcm, claims, &err));
            const struct outcome cut = fed(call, calls[i], sizes[j]);
            call_free(call);
            assert_outcome(cut, usual.verdict, usual.reason);
            assert_true(cut.score == usual.score && cut.early == usual.early);
            assert_int_equal(cut.speech_ms, usual.speech_ms);
            assert_int_equal(cut.audio_ms, usual.audio_ms);
            assert_int_equal(cut.gaussians, usual.gaussians);
        }
    }
}

/* Neither a call nor a take. */
#define assert_unusable(audio, reason)                                                             \
    do {                                                                                           \
        assert_outcome(call_as(0, audio), VERDICT_INCONCLUSIVE, reason);                           \
        assert_outcome(take_of(audio), VERDICT_INCONCLUSIVE, reason);                              \
    } while (0)

static void too_short(void **state)
{
    (void)state;
    assert_accepted(take_of(genuine(0)));
    assert_unusable(joined(joined(quiet(500), part(trimmed(genuine(0)), 0, 180)), quiet(800)),
                    REASON_TOO_SHORT);
}

static void too_quiet(void **state)
{
    (void)state;
    assert_unusable(amplified(genuine(0), -40), REASON_TOO_QUIET);
}

static void clipped(void **state)
{
    (void)state;
    assert_unusable(amplified(genuine(0), 32), REASON_CLIPPED);
}

static void too_noisy(void **state)
{
    (void)state;
    assert_unusable(mixed(genuine(0), noise(6000, -31)), REASON_TOO_NOISY);
    assert_unusable(mixed(genuine(0), noise(6000, -26)), REASON_TOO_NOISY);
}

static void not_speech(void **state)
{
    (void)state;
    assert_unusable(joined(joined(quiet(300), tones(2000, 350, 440, -15)), quiet(6000)),
                    REASON_NOT_SPEECH);
    assert_unusable(noise(7000, -20), REASON_NOT_SPEECH);
    assert_false(call_as(0, joined(joined(quiet(500), noise(1500, -20)), quiet(6000))).scored);
}

static void no_input(void **state)
{
    (void)state;
    assert_unusable(quiet(0), REASON_NO_INPUT);
    assert_unusable(quiet(1000), REASON_NO_INPUT);
    assert_unusable(noise(1000, -200), REASON_NO_INPUT);
    const struct outcome outcome = call_as(0, quiet(20000));
    assert_outcome(outcome, VERDICT_INCONCLUSIVE, REASON_NO_INPUT);
    assert_in_range(outcome.audio_ms, standard.policy.no_input_ms,
                    standard.policy.no_input_ms + 200);
}

static void too_long(void **state)
{
    (void)state;
    struct samples talk = quiet(300);
    while (talk.count < (standard.policy.max_call_ms + 1000UL) * SAMPLES_PER_MS)
        talk = joined(talk, trimmed(said(callers[1], "other", 1)));
    assert_outcome(take_of(talk), VERDICT_INCONCLUSIVE, REASON_TOO_LONG);

    struct system hasty = standard;
    hasty.policy.early_verdicts = false;
    hasty.policy.max_call_ms = 2000;
    const struct outcome outcome = verified(&hasty, claims, talk, NULL);
    assert_outcome(outcome, VERDICT_INCONCLUSIVE, REASON_TOO_LONG);
    assert_in_range(outcome.audio_ms, 2000, 2200);
}

/* Both straight before the phrase, and with a wait between. */
static void assert_harmless(struct samples sound)
{
    for (size_t i = 0; i < COUNT(callers); i++) {
        for (size_t wait = 0; wait <= 2000; wait += 1000) {
            const struct samples lead = joined(joined(quiet(200), sound), quiet(wait));
            print_message("%s after %zu ms\n", callers[i], wait);
            assert_accepted(call_as(i, joined(lead, genuine(i))));
        }
    }
}

static void dtmf_before_the_phrase(void **state)
{
    (void)state;
    struct samples keys = quiet(0);
    for (int i = 0; i < 4; i++)
        keys =
            joined(joined(keys, tones(90, i % 2 ? 697 : 852, i / 2 ? 1209 : 1477, -10)), quiet(80));
    assert_harmless(keys);
}

static void ringback_before_the_phrase(void **state)
{
    (void)state;
    const struct samples ring = tones(2000, 440, 480, -18);
    assert_harmless(joined(joined(ring, quiet(4000)), ring));
}

static void a_beep_before_the_phrase(void **state)
{
    (void)state;
    assert_harmless(tones(250, 1000, 0, -10));
}

static void a_noise_burst_before_the_phrase(void **state)
{
    (void)state;
    assert_harmless(noise(40, -15));
    assert_harmless(noise(300, -25));
}

static void half_a_phrase_is_not_accepted(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(callers); i++) {
        const struct samples speech = trimmed(genuine(i));
        const size_t half = speech.count / SAMPLES_PER_MS / 2;
        for (size_t from = 0; from <= half; from += half) {
            const struct samples call = joined(quiet(400), part(speech, from, half));
            assert_int_not_equal(call_as(i, call).verdict, VERDICT_ACCEPT);
            assert_int_not_equal(call_as(i, joined(call, quiet(2500))).verdict, VERDICT_ACCEPT);
        }
    }
}

static void the_verdict_needs_no_hang_up(void **state)
{
    (void)state;
    const struct samples spoken = joined(quiet(400), trimmed(genuine(0)));
    const struct outcome outcome = call_as(0, joined(spoken, quiet(5000)));
    assert_accepted(outcome);
    assert_in_range(outcome.audio_ms, spoken.count / SAMPLES_PER_MS,
                    spoken.count / SAMPLES_PER_MS + 800);
}

static void a_hopeless_call_is_rejected_before_it_ends(void **state)
{
    (void)state;
    const struct samples spoken = joined(quiet(400), trimmed(said("slt", "pass", 1)));
    const struct samples call = joined(spoken, quiet(3000));
    const struct outcome early = call_as(0, call);
    assert_true(early.verdict == VERDICT_REJECT && early.early);
    assert_true(early.audio_ms < spoken.count / SAMPLES_PER_MS);

    struct system patient = standard;
    patient.policy.early_verdicts = false;
    const struct outcome late = verified(&patient, claims, call, NULL);
    assert_true(late.verdict == VERDICT_REJECT && !late.early);
    assert_true(late.audio_ms > spoken.count / SAMPLES_PER_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_speaker_with_the_phrase_gets_in),
        cmocka_unit_test(cutting_the_audio_changes_nothing),
        cmocka_unit_test(too_short),
        cmocka_unit_test(too_quiet),
        cmocka_unit_test(clipped),
        cmocka_unit_test(too_noisy),
        cmocka_unit_test(not_speech),
        cmocka_unit_test(no_input),
        cmocka_unit_test(too_long),
        cmocka_unit_test(dtmf_before_the_phrase),
        cmocka_unit_test(ringback_before_the_phrase),
        cmocka_unit_test(a_beep_before_the_phrase),
        cmocka_unit_test(a_noise_burst_before_the_phrase),
        cmocka_unit_test(half_a_phrase_is_not_accepted),
        cmocka_unit_test(the_verdict_needs_no_hang_up),
        cmocka_unit_test(a_hopeless_call_is_rejected_before_it_ends),
    };
    return cmocka_run_group_tests(tests, enrol_all, callers_end);
}
