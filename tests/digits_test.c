#include "call/digits.h"
#include "tests/testing.h"

static void digits_are_read_as_people_write_them(void **state)
{
    (void)state;
    static const char *const texts[] = {"804173", " 804-173\r\n", "8, 0, 4, 1, 7, 3.",
                                        "Eight OH four one seven three", "8 zero 41 seven 3"};
    struct error err = {0};
    char digits[DIGITS_SIZE];
    for (size_t i = 0; i < COUNT(texts); i++) {
        assert_ok(digits_parse(digits, texts[i], &err));
        assert_string_equal(digits, "804173");
    }
    assert_fails(digits_parse(digits, "", &err), ERROR_INVALID, "not 0");
    assert_fails(digits_parse(digits, "123", &err), ERROR_INVALID, "not 3");
    assert_fails(digits_parse(digits, "12345678901234567", &err), ERROR_INVALID, "not 17");
    assert_fails(digits_parse(digits, "one two three fourteen", &err), ERROR_INVALID, "fourteen");
}

/* A given digit misses a given place in all these draws once in 10^45 runs. */
static void any_digit_can_stand_anywhere_but_only_once(void **state)
{
    (void)state;
    struct error err = {0};
    unsigned seen[10] = {0};
    char digits[DIGITS_SIZE];
    for (int draw = 0; draw < 1000; draw++) {
        assert_ok(digits_draw(digits, 10, &err));
        assert_int_equal(strlen(digits), 10);
        assert_int_equal(digits_missing(&(const char *){digits}, 1), '\0');
        for (size_t i = 0; i < 10; i++)
            seen[i] |= 1U << (digits[i] - '0');
    }
    for (size_t i = 0; i < 10; i++)
        assert_int_equal(seen[i], 1023);
    assert_fails(digits_draw(digits, 11, &err), ERROR_INVALID, "to 10");
    assert_int_equal(digits_missing((const char *[]){"01234", "5689"}, 2), '7');
}

static void only_a_close_call_is_carried(void **state)
{
    (void)state;
    struct outcome outcome = {.reason = REASON_UNSURE, .scored = true, .score = 3};
    assert_true(outcome_carried(&outcome) == 1.5F);
    outcome.reason = REASON_REPLAY;
    assert_true(outcome_carried(&outcome) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digits_are_read_as_people_write_them),
        cmocka_unit_test(any_digit_can_stand_anywhere_but_only_once),
        cmocka_unit_test(only_a_close_call_is_carried),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
