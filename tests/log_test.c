#include "base/clock.h"
#include "base/log.h"
#include "tests/scratch.h"

#include <fcntl.h>

static void a_message_stays_on_one_line(void **state)
{
    (void)state;
    const int usual = dup(STDERR_FILENO);
    const int file = open("log", O_WRONLY | O_CREAT, 0600);
    dup2(file, STDERR_FILENO);
    log_debug("hidden");
    log_warning("speaker %s", "ann\n\x1b[2Jerror forged");
    dup2(usual, STDERR_FILENO);
    close(file);
    close(usual);

    const struct bytes text = test_read_file("log");
    assert_string_equal(memchr(text.data, 'Z', text.size),
                        "Z warning speaker ann\\x0a\\x1b[2Jerror forged\n");
    free(text.data);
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
        scratch_test(a_message_stays_on_one_line),
        cmocka_unit_test(times_are_written_in_utc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
