/* From takes to a voiceprint, under both kinds of target, and what adaptation does to one. */
#include "engine/model_set.h"
#include "tests/caller_fixture.h"

#include <math.h>

static struct system standard, paper;

static int load(void **state)
{
    (void)state;
    standard = system_named("default");
    paper = system_named("paper");
    return 0;
}

static struct outcome checked(const struct enrolment *enrolment)
{
    struct outcome outcome;
    struct error err;
    assert_ok(enrolment_check(&outcome, standard.models, enrolment, &err));
    return outcome;
}

static void assert_tells_callers_apart(const struct system *system, const char *phones)
{
    for (size_t i = 0; i < COUNT(callers); i++) {
        const struct enrolment enrolment = takes_of(callers[i], phones);
        const struct claim claim = enrolled(system, &enrolment);
        assert_accepted(verified(system, &claim, said(callers[i], "pass", 6), NULL));
        for (size_t j = 0; j < COUNT(callers); j++) {
            const struct samples call = said(callers[j], i == j ? "other" : "pass", 2);
            assert_int_not_equal(verified(system, &claim, call, NULL).verdict, VERDICT_ACCEPT);
        }
    }
}

static void only_the_papers_system_needs_a_text(void **state)
{
    (void)state;
    assert_tells_callers_apart(&standard, "");

    const struct enrolment enrolment = takes_of("rms", "");
    struct bytes voiceprint;
    struct error err;
    assert_fails(enrolment_build(&voiceprint, paper.models, &enrolment, &err), ERROR_PRECONDITION,
                 "text");
}

static void the_papers_system_works_with_every_decoder(void **state)
{
    (void)state;
    struct system system = paper;
    for (system.policy.search = 0; system.policy.search <= SEARCH_BEAM; system.policy.search++)
        assert_tells_callers_apart(&system, PASS_PHONES);
}

static void the_papers_system_is_no_more_than_the_paper(void **state)
{
    (void)state;
    const struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    const struct claim claim = enrolled(&paper, &enrolment);
    struct voiceprint print;
    struct bytes adaptation;
    struct error err;
    assert_ok(voiceprint_unpack(&print, claim.voiceprint, paper.models->id, &err));
    assert_int_equal(print.target.length, 23); /* for 15 phones */
    assert_int_equal(print.shift_count, 0);
    voiceprint_free(&print);
    assert_null(paper.models->network);
    assert_accepted(verified(&paper, &claim, said("rms", "pass", 6), &adaptation));
    assert_int_equal(adaptation.size, 0);
    assert_false(verified(&paper, &claim, said("slt", "other", 1), NULL).early);
}

static void the_same_takes_give_the_same_bytes(void **state)
{
    (void)state;
    const struct enrolment enrolment = takes_of("awb", PASS_PHONES);
    for (int i = 0; i < 2; i++) {
        const struct bytes first = enrolled(i ? &paper : &standard, &enrolment).voiceprint;
        const struct bytes second = enrolled(i ? &paper : &standard, &enrolment).voiceprint;
        assert_int_equal(first.size, second.size);
        assert_memory_equal(first.data, second.data, first.size);
    }
}

static void the_longest_phrase_stays_under_40_kb(void **state)
{
    (void)state;
    enum { REPEATS = 13 }; /* of 15 phones, and then 5 more make 200 */
    char phones[1024] = "";
    struct enrolment enrolment = {.phones = phones, .take_count = 3};
    for (size_t i = 0, used = 0; i <= REPEATS; i++)
        used += (size_t)snprintf(phones + used, sizeof phones - used, "%s",
                                 i < REPEATS ? PASS_PHONES " | " : "M AY | V OY S");
    for (int take = 0; take < 3; take++) {
        struct samples audio = quiet(400);
        for (int i = 0; i <= REPEATS; i++) {
            const struct samples speech = trimmed(said("rms", "pass", 1 + (i + take) % 8));
            audio = joined(audio, i < REPEATS ? speech : part(speech, 0, 600));
        }
        enrolment.takes[take] = joined(audio, quiet(3000));
    }
    for (int i = 0; i < 2; i++) {
        struct system system = i ? paper : standard;
        system.policy.max_call_ms = 60000;
        const struct claim claim = enrolled(&system, &enrolment);
        assert_in_range(claim.voiceprint.size, 30000, 40000 - 1);
        assert_true(verified(&system, &claim, enrolment.takes[0], NULL).scored);
    }
}

static void good_takes_agree(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(callers); i++) {
        struct enrolment enrolment = takes_of(callers[i], i % 2 ? "" : PASS_PHONES);
        for (enrolment.take_count = 1; enrolment.take_count <= 3; enrolment.take_count++)
            assert_accepted(checked(&enrolment));
    }
}

static void a_copy_is_named_with_its_original(void **state)
{
    (void)state;
    struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    const struct samples original = enrolment.takes[1];
    const struct samples copies[] = {original, amplified(original, -6),
                                     joined(quiet(333), original),
                                     mixed(original, noise(5000, -50))};
    for (size_t i = 0; i < COUNT(copies); i++) {
        enrolment.takes[2] = copies[i];
        const struct outcome outcome = checked(&enrolment);
        assert_outcome(outcome, VERDICT_REJECT, REASON_TAKE_COPY);
        assert_true(outcome.take == 3 && outcome.other_take == 2);
    }
}

static void the_odd_one_out_is_named(void **state)
{
    (void)state;
    const struct samples odd[] = {said("awb", "pass", 4), said("rms", "other", 1)};
    for (unsigned i = 0; i < 3 * COUNT(odd); i++) {
        for (int textless = 0; textless < 2; textless++) {
            struct enrolment enrolment = takes_of("rms", textless ? "" : PASS_PHONES);
            enrolment.takes[i % 3] = odd[i / 3];
            const struct outcome outcome = checked(&enrolment);
            assert_outcome(outcome, VERDICT_REJECT, REASON_TAKE_DISAGREES);
            assert_int_equal(outcome.take, i % 3 + 1);
        }
    }
}

static void a_take_without_speech_is_an_error(void **state)
{
    (void)state;
    struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    struct bytes voiceprint;
    struct error err;
    enrolment.takes[1] = quiet(2000);
    assert_fails(enrolment_build(&voiceprint, standard.models, &enrolment, &err), ERROR_INVALID,
                 "take 2");
}

/* Not even when the caller is let in by an adaptation that is already the impostor's own. */
static void an_impostor_never_adapts(void **state)
{
    (void)state;
    const struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    struct claim claim = enrolled(&standard, &enrolment);
    struct system lax = standard;
    lax.policy.false_accept_rate = 0.2;
    struct bytes adaptation;
    for (size_t i = 1; i < COUNT(callers); i++) {
        for (int take = 1; take <= 8; take++) {
            verified(&lax, &claim, said(callers[i], "pass", take), &adaptation);
            assert_int_equal(adaptation.size, 0);
        }
    }

    const struct enrolment theirs = takes_of("awb", PASS_PHONES);
    const struct claim own = enrolled(&standard, &theirs);
    struct voiceprint victim, walked;
    struct error err;
    assert_ok(voiceprint_unpack(&victim, claim.voiceprint, standard.models->id, &err));
    assert_ok(voiceprint_unpack(&walked, own.voiceprint, standard.models->id, &err));
    /* The victim's shifts on the impostor's chain, state by state. */
    struct voiceprint anchor = walked;
    anchor.chain.links = calloc(walked.chain.length, sizeof *anchor.chain.links);
    assert_non_null(anchor.chain.links);
    anchor.shifts = victim.shifts;
    anchor.shift_count = victim.shift_count;
    anchor.voice = victim.voice;
    for (size_t i = 0; i < walked.chain.length; i++) {
        anchor.chain.links[i] = (struct link){.state = walked.chain.links[i].state};
        for (size_t j = 0; j < victim.chain.length; j++)
            if (victim.chain.links[j].state == walked.chain.links[i].state)
                anchor.chain.links[i] = victim.chain.links[j];
    }
    assert_ok(voiceprint_pack(&claim.voiceprint, &anchor, standard.models->id, &err));
    claim.adaptation = own.voiceprint;
    assert_accepted(verified(&standard, &claim, said("awb", "pass", 6), &adaptation));
    assert_int_equal(adaptation.size, 0);
    free(claim.voiceprint.data);
    free(anchor.chain.links);
    voiceprint_free(&victim);
    voiceprint_free(&walked);
}

/* The cosine between two voiceprints' shifts, and the ratio of the frames behind them. */
static double closeness(struct bytes first, struct bytes second, double *weight_ratio)
{
    struct voiceprint prints[2];
    struct error err;
    double product = 0, squares[2] = {0}, frames[2] = {0};
    assert_ok(voiceprint_unpack(&prints[0], first, standard.models->id, &err));
    assert_ok(voiceprint_unpack(&prints[1], second, standard.models->id, &err));
    for (size_t i = 0; i < prints[0].chain.length; i++) {
        double slopes[2][MIXTURE * SHIFT_DIMENSIONS] = {0};
        for (size_t p = 0; p < 2; p++) {
            const struct link *link = &prints[p].chain.links[i];
            for (size_t j = 0; j < link->shifts; j++) {
                const struct shift *shift = &prints[p].shifts[link->first_shift + j];
                frames[p] += shift->frames;
                for (size_t d = 0; d < SHIFT_DIMENSIONS; d++)
                    slopes[p][shift->gaussian * SHIFT_DIMENSIONS + d] = shift->slope[d];
            }
        }
        for (size_t n = 0; n < COUNT(slopes[0]); n++) {
            product += slopes[0][n] * slopes[1][n];
            squares[0] += slopes[0][n] * slopes[0][n];
            squares[1] += slopes[1][n] * slopes[1][n];
        }
    }
    voiceprint_free(&prints[0]);
    voiceprint_free(&prints[1]);
    *weight_ratio = frames[1] / frames[0];
    return product / sqrt(squares[0] * squares[1]);
}

/* One recording over and over is the hardest pull in one direction. */
static void many_adaptations_stay_close_to_the_enrolment(void **state)
{
    (void)state;
    const struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    struct claim claim = enrolled(&standard, &enrolment);
    const struct samples call = said("rms", "pass", 6);
    const float before = verified(&standard, &claim, call, NULL).evidence;
    for (int i = 0; i < 60; i++) {
        struct bytes adaptation;
        assert_accepted(verified(&standard, &claim, call, &adaptation));
        assert_in_range(adaptation.size, 1, 40000 - 1);
        claim.adaptation = adaptation;
    }
    double weight;
    const double cosine = closeness(claim.voiceprint, claim.adaptation, &weight);
    print_message("cosine %.3f, weight %.2f\n", cosine, weight);
    assert_true(cosine > 0.85 && weight > 1 && weight < 2);
    assert_true(verified(&standard, &claim, call, NULL).evidence > before);
    assert_accepted(verified(&standard, &claim, said("rms", "pass", 7), NULL));
    for (size_t i = 1; i < COUNT(callers); i++)
        assert_int_equal(verified(&standard, &claim, said(callers[i], "pass", 6), NULL).verdict,
                         VERDICT_REJECT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_papers_system_needs_a_text),
        cmocka_unit_test(the_papers_system_works_with_every_decoder),
        cmocka_unit_test(the_papers_system_is_no_more_than_the_paper),
        cmocka_unit_test(the_same_takes_give_the_same_bytes),
        cmocka_unit_test(the_longest_phrase_stays_under_40_kb),
        cmocka_unit_test(good_takes_agree),
        cmocka_unit_test(a_copy_is_named_with_its_original),
        cmocka_unit_test(the_odd_one_out_is_named),
        cmocka_unit_test(a_take_without_speech_is_an_error),
        cmocka_unit_test(an_impostor_never_adapts),
        cmocka_unit_test(many_adaptations_stay_close_to_the_enrolment),
    };
    return cmocka_run_group_tests(tests, load, callers_end);
}
