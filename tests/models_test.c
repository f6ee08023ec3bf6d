/* What the engine reads: chains of phones, model sets and voiceprints, whole and damaged. */
#include "engine/model_set.h"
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
    for (int fault = 0; fault < 4; fault++) {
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
            print.shifts[0].bias = NAN;
        assert_ok(voiceprint_pack(&claim.voiceprint, &print, system.models->id, &err));
        voiceprint_free(&print);
        assert_fails(starts(&system, claim, &err), ERROR_CORRUPT, "voiceprint");
        free(claim.voiceprint.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chains_follow_words_and_choices),
        scratch_test(damaged_model_files_are_refused),
        scratch_test(a_set_names_its_kind_of_target),
        cmocka_unit_test(damaged_voiceprints_are_refused),
        cmocka_unit_test(a_voiceprint_cannot_point_outside_the_models),
    };
    return cmocka_run_group_tests(tests, NULL, callers_end);
}
