#include "base/clock.h"
#include "base/log.h"
#include "tests/scratch.h"

#include <fcntl.h>
#include <fnmatch.h>

/* `expected` is a shell pattern, for what a client's awkward texts come to. */
static void assert_logged(bool json, const char *expected)
{
    const struct log_field fields[] = {{"tenant", .text = "a b=\"\n"}, {"ms", .number = 12}, {0}};
    log_set_json(json);
    const int usual = dup(STDERR_FILENO);
    const int file = open("log", O_WRONLY | O_CREAT, 0600);
    dup2(file, STDERR_FILENO);
    log_debug("hidden");
    log_warning("speaker %s", "ann\n\x1b[2Jerror forged");
    log_event(LEVEL_INFO, json ? "ended\xff" : "ended", fields);
    dup2(usual, STDERR_FILENO);
    close(file);
    close(usual);

    const struct bytes text = test_read_file("log");
    assert_int_equal(fnmatch(expected, (char *)text.data, FNM_NOESCAPE), 0);
    free(text.data);
}

static void an_event_stays_on_one_line(void **state)
{
    (void)state;
    assert_logged(false, "2*T*Z warning speaker ann\\x0a\\x1b[[]2Jerror forged\n"
                         "*Z info ended tenant=a\\x20b\\x3d\\x22\\x0a ms=12\n");
}

static void json_holds_any_bytes(void **state)
{
    (void)state;
    assert_logged(true, "{\"time\":\"*Z\",\"level\":\"warning\","
                        "\"message\":\"speaker ann\\n\\u001B[[]2Jerror forged\"}\n"
                        "{*\"message\":\"ended[?]\",\"tenant\":\"a b=\\\"\\n\",\"ms\":12}\n");
}

static void times_are_written_in_utc(void **state)
{
    (void)state;
    char text[CLOCK_TEXT_SIZE];
    clock_format(text, 1000000000007);
    assert_string_equal(text, "2001-09-09T01:46:40.007Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_event_stays_on_one_line),
        scratch_test(json_holds_any_bytes),
        cmocka_unit_test(times_are_written_in_utc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
