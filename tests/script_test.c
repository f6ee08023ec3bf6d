/* Written answers against flawless hearing: which words a script lets through, and which not. */
#include "engine/script_graphs.h"
#include "tests/lexicon_fixture.h"
#include "tests/testing.h"

enum { MOST_ROWS = 600 };

/* A row for each state of the words, in which every other sound is impossible. */
static struct sound_scores hear(const char *words)
{
    static float rows[MOST_ROWS][ROW];
    struct error err;
    char *phones = NULL;
    struct chain chain;
    assert_ok(
        lexicon_transcribe(&phones, lexicon, words, &(struct pronunciation){"a", "EY"}, 1, &err));
    assert_ok(chain_parse(&chain, phones, NULL, &err));
    assert_true(chain.length <= MOST_ROWS);
    for (size_t t = 0; t < chain.length; t++) {
        const bool inner = t && t + 1 < chain.length;
        const struct sound sound = inner ? sound_of(&chain, t) : sound_of_silence;
        for (size_t i = 0; i < ROW; i++)
            rows[t][i] = IMPOSSIBLE_SCORE;
        rows[t][sound.state] = rows[t][sound.before] = rows[t][sound.after] = 0;
    }
    free(chain.links);
    free(phones);
    return (struct sound_scores){rows, chain.length, 0};
}

static bool matches(const char *written, const char *said)
{
    struct error err;
    struct script *script = NULL;
    struct passage path[MOST_ROWS];
    bool found = false;
    assert_ok(script_of_answer(&script, lexicon, written, &err));
    assert_ok(graph_search(path, &found, &script->expected, GRAPH_END, hear(said), &err));
    script_free(script);
    return found;
}

static void expect(const char *const pairs[][2], size_t count, bool match)
{
    for (size_t i = 0; i < count; i++)
        if (matches(pairs[i][0], pairs[i][1]) != match)
            fail_msg("\"%s\" said as \"%s\"", pairs[i][0], pairs[i][1]);
}

static void the_ways_people_say_it(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"15213", "one five two one three"},
        {"15213", "um fifteen two thirteen"},
        {"15213", "fifteen thousand two hundred and thirteen"},
        {"10708", "one oh seven zero eight"},
        {"one oh seven", "one zero seven"},
        {"15500", "one double five double oh"},
        {"10055", "one hundred fifty five"},
        {"10055", "one double oh double five"},
        {"5,000", "five thousand"},
        {"412-268-3000", "area code four one two two six eight three thousand"},
        {"(412) 268–3000", "four twelve two sixty eight three triple zero"},
        {"4122683000", "four one two two six eight three thousand"},
        {"+1 800 555 0199", "eight hundred five five five oh one ninety nine"},
        {"+1 800 555 0199", "one eight oh oh triple five dash zero one nine nine"},
        {"1957-11-27", "november twenty seventh nineteen fifty seven"},
        {"1957-11-27", "eleven twenty seven fifty seven"},
        {"1957-11-27", "the twenty seventh of november fifty seven"},
        {"1957-11-27", "nineteen fifty seven eleven twenty seven"},
        {"1970-01-31", "thirty one j a n u a r y one nine seven zero"},
        {"2005-03-07", "march the seventh two thousand and five"},
        {"2005-03-07", "oh three oh seven twenty oh five"},
        {"1900-03-07", "march seven nineteen hundred"},
        {"11/27/1957", "november twenty seven nineteen fifty seven"},
        {"27.11.1957", "november twenty seven nineteen fifty seven"},
        {"Nov. 27th, 1957", "eleven twenty seven fifty seven"},
        {"November 27", "november twenty seventh"},
        {" PITTSBURGH\r\n", "pittsburgh"},
        {"Pittsburgh", "p i double t s b u r g h"},
        {"O’Brien", "o b r i e n"},
        {"XK42", "x k forty two"},
        {"121st Street", "one hundred and twenty first street"},
        {"3.5", "three point five"},
    };
    expect(pairs, COUNT(pairs), true);
}

static void other_answers(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"15213", "one five two one"},
        {"15213", "one five two one three three"},
        {"15213", "one five two one seven one five two one three"},
        {"15213", "fifty two thirteen"},
        {"412-268-3000", "two six eight three thousand"},
        {"1957-11-27", "november twenty seventh"},
        {"1957-11-27", "november twenty seventh eighteen fifty seven"},
        {"2005-03-07", "july third two thousand five"},
        {"2005-03-07", "three seven five"},
        {"Pittsburgh", "p i t s b u r g h"},
    };
    expect(pairs, COUNT(pairs), false);
}

static void any_changed_digit_is_another_answer(void **state)
{
    (void)state;
    uint32_t seed = 1;
    for (int round = 0; round < 100; round++) {
        char written[11] = "", said[21] = "";
        const size_t count = 1 + test_random(&seed) % 10;
        for (size_t i = 0; i < count; i++) {
            said[2 * i] = written[i] = (char)('0' + test_random(&seed) % 10);
            said[2 * i + 1] = ' ';
        }
        assert_true(matches(written, said));
        char *digit = &written[test_random(&seed) % count];
        *digit = (char)('0' + (*digit - '0' + 1 + test_random(&seed) % 9) % 10);
        assert_false(matches(written, said));
    }
}

static void refusals_name_their_cause_and_not_the_answer(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "no words"},
        {" -- ", "no words"},
        {"03/07/2005", "YYYY-MM-DD"},
        {"11/27/57", "year in full"},
        {"1957-02-30", "no such day"},
        {"qwertyzuiop", "word 1 of the answer is not in the dictionary"},
        {"\xff\xfe", "UTF-8"},
        {"123456789012345678901234567890123", "over 32"},
        {"1234567890 1234567890 1234567890 123", "more than 32 digits"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct error err;
        struct script *script = NULL;
        assert_fails(script_of_answer(&script, lexicon, cases[i][0], &err), ERROR_INVALID,
                     cases[i][1]);
        assert_null(script);
        assert_true(!*cases[i][0] || !strstr(err.message, cases[i][0]));
    }
}

static void any_text_is_read_or_refused(void **state)
{
    (void)state;
    static const char *const pieces[] = {"0", "00",  "1",   "12", "31", "1957", "-",
                                         "/", " ",   ",",   "'",  "a",  "th",   "é",
                                         "&", "may", "of ", "xk", ".",  "+"};
    uint32_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        char text[200] = "", *end = text;
        for (size_t n = test_random(&seed) % (round % 10 ? 8 : 40); n > 0; n--)
            end = stpcpy(end, pieces[test_random(&seed) % COUNT(pieces)]);
        struct error err;
        struct script *script = NULL;
        if (!script_of_answer(&script, lexicon, text, &err))
            assert_int_equal(err.code, ERROR_INVALID);
        script_free(script);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ways_people_say_it),
        cmocka_unit_test(other_answers),
        cmocka_unit_test(any_changed_digit_is_another_answer),
        cmocka_unit_test(refusals_name_their_cause_and_not_the_answer),
        cmocka_unit_test(any_text_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
