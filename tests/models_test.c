/* What the engine reads: chains of phones, model sets and voiceprints, whole and damaged. */
#include "call/talk.h"
#include "engine/model_set.h"
#include "engine/talk_print.h"
#include "tests/caller_fixture.h"
#include "tests/scratch.h"

#include <math.h>

/* Each phone once, with a star if it may pause. */
static void assert_chain(const char *phones, const uint8_t *choices, const char *expected)
{
    struct chain chain;
    struct error err;
    char text[256] = "";
    assert_ok(chain_parse(&chain, phones, choices, &err));
    assert_int_equal((chain.length - 2) % PHONE_LENGTH, 0);
    for (size_t i = 0, used = 0; i < chain.length; i++) {
        const struct link link = chain.links[i];
        assert_true(link.state == SILENCE || link.state % PHONE_LENGTH == (i - 1) % PHONE_LENGTH);
        if (link.state == SILENCE || link.pause || i % PHONE_LENGTH == 0)
            used += (size_t)snprintf(text + used, sizeof text - used, "%s%s%s", i ? " " : "",
                                     phone_name(link.state), link.pause ? "*" : "");
    }
    assert_string_equal(text, expected);
    free(chain.links);
}

static void chains_follow_words_and_choices(void **state)
{
    (void)state;
    const char *const phones = "Z IH R OW / OW | T UW | EY / AH / AE";
    assert_chain("", NULL, "sil* sil*");
    assert_chain("B", NULL, "sil* B sil*");
    assert_chain("S|T|D", NULL, "sil* S* T* D sil*");
    assert_chain("  G  OW|N   NG ", NULL, "sil* G OW* N NG sil*");
    assert_chain(phones, NULL, "sil* Z IH R OW* T UW* EY sil*");
    assert_chain(phones, (uint8_t[]){1, 0, 1}, "sil* OW* T UW* AH sil*");
    assert_chain(phones, (uint8_t[]){9, 9, 9}, "sil* OW* T UW* AE sil*");

    struct chain chain;
    struct error err;
    assert_fails(chain_parse(&chain, "G OWL", NULL, &err), ERROR_INVALID, "\"OWL\"");
    free(chain.links);
}

static struct bytes shipped(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, SOURCE_MODELS "/%s", name);
    const struct bytes file = test_read_file(path);
    assert_true(file.size > 0);
    return file;
}

static void copy_shipped(const char *name, const char *to)
{
    const struct bytes file = shipped(name);
    test_write_file(to, file.data, file.size);
    free(file.data);
}

static void assert_set_refused(enum error_code code, const char *words)
{
    struct models *models;
    struct error err;
    assert_fails(models_load(&models, "./", &err), code, words);
    assert_null(models);
}

/* `number` is where a float lies. test_read_file() leaves a spare byte. */
static void assert_damage_refused(const char *name, const char *part_name, size_t number)
{
    const struct bytes file = shipped(name);
    const size_t sizes[] = {0, 3, 4, 11, 4096, file.size / 2, file.size - 1, file.size + 1};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        test_write_file(part_name, file.data, sizes[i]);
        assert_set_refused(ERROR_CORRUPT, part_name);
    }
    const size_t places[] = {0, 4, number};
    for (size_t i = 0; i < COUNT(places); i++) {
        uint8_t saved[4];
        memcpy(saved, file.data + places[i], sizeof saved);
        memset(file.data + places[i], 0xff, sizeof saved);
        test_write_file(part_name, file.data, file.size);
        assert_set_refused(ERROR_CORRUPT, part_name);
        memcpy(file.data + places[i], saved, sizeof saved);
    }
    test_write_file(part_name, file.data, file.size);
    free(file.data);
}

static void damaged_model_files_are_refused(void **state)
{
    (void)state;
    struct models *models;
    struct error err;
    assert_set_refused(ERROR_NOT_FOUND, "phones");
    assert_damage_refused("default/phones", "phones", 9);
    assert_damage_refused("default/network", "network", 12);
    assert_ok(models_load(&models, "./", &err));
    models_free(models);
    assert_fails(models_load(&models, "absent", &err), ERROR_NOT_FOUND, "absent");
}

static void a_set_names_its_kind_of_target(void **state)
{
    (void)state;
    static const char *const kinds[] = {"adapted\n", "whole-phrase",
                                        "\xef\xbb\xbf Whole-Phrase\r\n\r\n"};
    char last_id[MODEL_ID_SIZE + 1] = "";
    copy_shipped("paper/phones", "phones");
    for (size_t i = 0; i < COUNT(kinds); i++) {
        struct models *models;
        struct error err;
        test_write_file("target", kinds[i], strlen(kinds[i]));
        assert_ok(models_load(&models, "./", &err));
        assert_int_equal(models->whole_phrase, i > 0);
        assert_true(i != 1 || strcmp(models->id, last_id) != 0);
        memcpy(last_id, models->id, sizeof last_id);
        models_free(models);
    }
    copy_shipped("default/phones", "phones");
    assert_set_refused(ERROR_INVALID, "LPC");
    for (size_t size = 0; size <= 5; size += 5) {
        test_write_file("target", "whole", size);
        assert_set_refused(ERROR_INVALID, "adapted or whole-phrase");
    }
}

static bool starts(const struct system *system, struct claim claim, struct error *err)
{
    struct call *call;
    const bool ok = call_verify(&call, system->models, &system->policy, plain_pcm, &claim, err);
    call_free(call);
    return ok;
}

static void damaged_voiceprints_are_refused(void **state)
{
    (void)state;
    const struct system systems[] = {system_named("default"), system_named("paper")};
    const struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    struct error err;
    for (size_t i = 0; i < COUNT(systems); i++) {
        const struct claim whole = enrolled(&systems[i], &enrolment);
        assert_ok(starts(&systems[i], whole, &err));
        assert_fails(starts(&systems[!i], whole, &err), ERROR_PRECONDITION, "other models");
        struct claim cut = whole, cut_adaptation = whole;
        for (size_t lost = 1; lost <= whole.voiceprint.size; lost++) {
            cut.voiceprint.size = whole.voiceprint.size - lost;
            assert_fails(starts(&systems[i], cut, &err), ERROR_CORRUPT, "voiceprint");
        }
        cut_adaptation.adaptation = (struct bytes){whole.voiceprint.data, 100};
        assert_fails(starts(&systems[i], cut_adaptation, &err), ERROR_CORRUPT, "voiceprint");
    }
}

static void a_voiceprint_cannot_point_outside_the_models(void **state)
{
    (void)state;
    const struct system system = system_named("default");
    const struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    const struct claim whole = enrolled(&system, &enrolment);
    for (int fault = 0; fault < 5; fault++) {
        struct voiceprint print;
        struct claim claim = {0};
        struct error err;
        assert_ok(voiceprint_unpack(&print, whole.voiceprint, system.models->id, &err));
        if (fault == 0)
            print.chain.links[1].state = STATES;
        else if (fault == 1)
            print.chain.links[1].first_shift = (uint16_t)(print.shift_count + 1);
        else if (fault == 2)
            print.shifts[0].gaussian = MIXTURE;
        else
            print.shifts[0].bias = fault == 3 ? NAN : 3e38F;
        assert_ok(voiceprint_pack(&claim.voiceprint, &print, system.models->id, &err));
        voiceprint_free(&print);
        assert_fails(starts(&system, claim, &err), ERROR_CORRUPT, "voiceprint");
        free(claim.voiceprint.data);
    }
}

static void degenerate_gaussians_leave_a_voiceprint_readable(void **state)
{
    (void)state;
    const struct system system = system_named("default");
    const struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    struct error err;
    for (size_t k = 0; k < MIXTURE; k++)
        for (size_t s = 0; s < STATES; s += 7)
            system.models->phones->gaussians[s].at[k].mean[0] = 1e6F;
    assert_ok(starts(&system, enrolled(&system, &enrolment), &err));
}

static struct claim free_speech_claim(const struct system *system)
{
    const struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    struct claim claim = {0};
    struct error err;
    assert_ok(talk_print_build(&claim.voiceprint, system->models, enrolment.takes,
                               enrolment.take_count, &err));
    return claim;
}

static void a_free_speech_voiceprint_holds_only_sound_numbers(void **state)
{
    (void)state;
    const struct system system = system_named("default");
    const struct bytes packed = free_speech_claim(&system).voiceprint;
    struct talk_print whole, print;
    struct error err;
    assert_ok(talk_print_unpack(&whole, packed, system.models, &err));
    struct talk_voice voice;
    const struct {
        float *number, value;
    } faults[] = {{&voice.placed.spread, 0},           {&voice.supervector.spread, 1e-42F},
                  {&voice.placed.mean, -INFINITY},     {&voice.supervector.moves.step, 3e38F},
                  {voice.supervector.nuisance, NAN},   {voice.embedding.at, NAN},
                  {voice.placed.whitened.at, INFINITY}};
    for (size_t i = 0; i < COUNT(faults); i++) {
        voice = whole.voice;
        *faults[i].number = faults[i].value;
        memcpy(packed.data + packed.size - sizeof voice, &voice, sizeof voice);
        assert_fails(talk_print_unpack(&print, packed, system.models, &err), ERROR_CORRUPT,
                     "voiceprint");
    }
    free(packed.data);
}

static void an_infinite_score_is_no_accept(void **state)
{
    (void)state;
    struct system system = system_named("default");
    const struct enrolment enrolment = takes_of("rms", PASS_PHONES);
    const struct claim claims[] = {enrolled(&system, &enrolment), free_speech_claim(&system)};
    const struct samples audio = joined(trimmed(said("rms", "pass", 5)), said("rms", "pass", 6));
    system.policy.calibration.offset = system.policy.free_calibration.offset = 1e39;
    for (size_t i = 0; i < COUNT(claims); i++) {
        const struct samples heard = i ? audio : said("rms", "pass", 6);
        struct call *call;
        struct error err;
        assert_ok((i ? call_talk : call_verify)(&call, system.models, &system.policy, plain_pcm,
                                                &claims[i], &err));
        assert_fails(call_audio(call, (const uint8_t *)heard.data, 2 * heard.count, &err) &&
                         call_finish(call, &err),
                     ERROR_CORRUPT, "out of range");
        call_free(call);
    }
    free(claims[1].voiceprint.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chains_follow_words_and_choices),
        scratch_test(damaged_model_files_are_refused),
        scratch_test(a_set_names_its_kind_of_target),
        cmocka_unit_test(damaged_voiceprints_are_refused),
        cmocka_unit_test(a_voiceprint_cannot_point_outside_the_models),
        cmocka_unit_test(degenerate_gaussians_leave_a_voiceprint_readable),
        cmocka_unit_test(a_free_speech_voiceprint_holds_only_sound_numbers),
        cmocka_unit_test(an_infinite_score_is_no_accept),
    };
    return cmocka_run_group_tests(tests, NULL, callers_end);
}
