#include "engine/lexicon.h"
#include "tests/lexicon_fixture.h"
#include "tests/scratch.h"

static void expect(const struct lexicon *from, const char *text, const struct pronunciation *own,
                   const char *expected)
{
    struct error err;
    char *phones = NULL;
    assert_ok(lexicon_transcribe(&phones, from, text, own, own != NULL, &err));
    assert_string_equal(phones, expected);
    free(phones);
}

static void words_and_their_alternatives(void **state)
{
    (void)state;
    expect(lexicon, "go left", NULL, "G OW | L EH F T");
    expect(lexicon, "the", NULL, "DH AH / DH IY");
    expect(lexicon, "42", NULL, "F AO R T IY T UW / F AO R T UW");
    expect(lexicon, "0", NULL, "Z IH R OW / Z IY R OW / OW");
    expect(lexicon, "500", NULL, "F AY V HH AH N D R AH D");
    expect(lexicon, "5,000", NULL, "F AY V TH AW Z AH N D");
    expect(lexicon, " \t\r\n", NULL, "");
}

static void text_as_people_type_it(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"  GO,\u00a0Left! ", "go left"},
        {"“Don’t” ‘stop’…", "don't stop"},
        {"left-right—down/up", "left right down up"},
        {"Café cafe\u0301 ｇｏ", "cafe cafe go"},
        {"5 8 135-7", "five eight one three five seven"},
        {"R2-D2 & the 3rd", "r two d two and the third"},
        {"3.5%", "three point five percent"},
    };
    for (size_t i = 0; i < COUNT(pairs); i++) {
        struct error err;
        char *plain = NULL;
        assert_ok(lexicon_transcribe(&plain, lexicon, pairs[i][1], NULL, 0, &err));
        expect(lexicon, pairs[i][0], NULL, plain);
        free(plain);
    }
}

static void own_pronunciations_win(void **state)
{
    (void)state;
    expect(lexicon, "go vivd.", &(struct pronunciation){"VivD", "v ih1 V D"}, "G OW | V IH V D");
    expect(lexicon, "the", &(struct pronunciation){"the", "DH IY"}, "DH IY");
    expect(lexicon, "Go-2", &(struct pronunciation){"go-2", "G AA"}, "G AA");
}

static void refusals_name_their_cause(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        struct pronunciation own;
        const char *cause;
    } cases[] = {
        {"go xyzzyq left", {0}, "\"xyzzyq\""},
        {"go سلام", {0}, "\"سلام\""},
        {"$5", {0}, "\"$\""},
        {"?!", {0}, "no words"},
        {"caf\xe9", {0}, "UTF-8"},
        {"vivd", {"vivd", "V QQ"}, "\"QQ\""},
        {"vivd", {"vivd", " "}, "empty"},
        {"go", {"go left", "G"}, "one word"},
    };
    struct error err;
    char *phones = NULL;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(lexicon_transcribe(&phones, lexicon, cases[i].text, &cases[i].own,
                                        cases[i].own.word != NULL, &err),
                     ERROR_INVALID, cases[i].cause);
}

static void the_limit_counts_each_word_once(void **state)
{
    (void)state;
    struct error err;
    char text[4 * LEXICON_MAX_PHONES], *end = text, *phones = NULL;
    for (int i = 0; i < LEXICON_MAX_PHONES / 2; i++)
        end = stpcpy(end, "the ");
    assert_ok(lexicon_transcribe(&phones, lexicon, text, NULL, 0, &err));
    free(phones);
    stpcpy(end, "a");
    assert_fails(lexicon_transcribe(&phones, lexicon, text, NULL, 0, &err), ERROR_INVALID, "200");
}

static void other_releases_of_the_dictionary(void **state)
{
    (void)state;
    const char text[] =
        ";;; notes\r\nREAD  R EH1 D\r\nREAD(1)  R IY1 D # present\r\nREADY R EH1 D IY0";
    test_write_file("dictionary", text, strlen(text));
    struct error err;
    struct lexicon *small = NULL;
    assert_ok(lexicon_load(&small, "dictionary", &err));
    expect(small, "read ready", NULL, "R EH D / R IY D | R EH D IY");
    lexicon_free(small);
    assert_fails(lexicon_load(&small, "absent", &err), ERROR_NOT_FOUND, "absent");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_and_their_alternatives),
        cmocka_unit_test(text_as_people_type_it),
        cmocka_unit_test(own_pronunciations_win),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(the_limit_counts_each_word_once),
        scratch_test(other_releases_of_the_dictionary),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
