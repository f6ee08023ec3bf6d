#include "base/table.h"
#include "base/text.h"
#include "tests/scratch.h"

enum { NAME, AUDIO, NOTE };
static const struct table_column columns[] = {{"name", true}, {"audio", true}, {"note", false}};

static bool read_text(struct table **out, const char *text, struct error *err)
{
    test_write_file("list", text, strlen(text));
    return table_read(out, "list", columns, COUNT(columns), err);
}

static void expect_two_rows(struct table *table)
{
    assert_int_equal(table_rows(table), 2);
    assert_string_equal(table_cell(table, 0, NAME), "Zoë");
    assert_string_equal(table_cell(table, 0, AUDIO), "a.wav");
    assert_string_equal(table_cell(table, 1, NAME), "b");
    assert_string_equal(table_cell(table, 1, AUDIO), "");
    assert_false(table_has(table, NOTE));
    assert_string_equal(table_cell(table, 1, NOTE), "");
    table_free(table);
}

static void every_way_of_saving_reads_alike(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "name\taudio\nZoë\ta.wav\nb\t\n",
        "\xef\xbb\xbfname\taudio\r\nZoë\ta.wav\r\nb",
        "name\taudio\rZoë\ta.wav\rb\t\r",
        "My calls\n\n Audio \tNAME\textra\n\t\t\na.wav\t Zoë\xc2\xa0\tx\n\n\tb\n",
        "\"name\",\"audio\",,\n\"Zoë\",\"a.wav\",,\nb,,,\n",
        "sep=;\nname;audio;other\nZoë;a.wav;\"two\nlines\"\nb;;\n",
    };
    struct error err;
    struct table *table = NULL;
    for (size_t i = 0; i < COUNT(texts); i++) {
        assert_ok(read_text(&table, texts[i], &err));
        expect_two_rows(table);
    }
    static const uint16_t wide[] = u"\ufeffname\taudio\r\nZoë\ta.wav\r\nb\t\r\n";
    test_write_file("list", wide, sizeof wide - sizeof *wide);
    assert_ok(table_read(&table, "list", columns, COUNT(columns), &err));
    expect_two_rows(table);
}

static void faults_are_named_with_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "no header row"},
        {"name\tfile\na\tb\n", "\"audio\" column"},
        {"name\taudio\tName\n", "line 1: two columns"},
        {"name,audio\n\na,b,c\n", "line 3: no column heading stands above \"c\""},
        {"name\taudio\na\tb\n\"c\td\ne\tf\n", "line 3: a quote is not closed"},
        {"name\taudio\na\t\"b\nc\n", "line 2: a quote is not closed"},
        {"name\taudio\nZo\xeb\tb\n", "line 2: not UTF-8"},
        {"name\taudio\n\xf7\x8b\x9e\x89\tb\nc\td\n", "line 2: not UTF-8"},
    };
    struct error err;
    struct table *table = NULL;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails(read_text(&table, cases[i][0], &err), ERROR_INVALID, cases[i][1]);
    assert_fails(table_read(&table, "absent", columns, 2, &err), ERROR_NOT_FOUND, "absent");
}

static void cells_as_paths_and_numbers(void **state)
{
    (void)state;
    struct error err;
    struct table *table = NULL;
    const char text[] = "name\taudio\n-1,5\tcalls\\a.wav\nnan\t/b.wav\n";
    assert_int_equal(mkdir("set", 0700), 0);
    test_write_file("set/list", text, strlen(text));
    assert_ok(table_read(&table, "set/list", columns, COUNT(columns), &err));
    static const char *const expected[] = {"set/calls/a.wav", "/b.wav"};
    for (size_t row = 0; row < COUNT(expected); row++) {
        char *path = NULL;
        assert_ok(table_path(&path, table, row, AUDIO, &err));
        assert_string_equal(path, expected[row]);
        free(path);
    }
    double number = 0;
    assert_ok(table_number(&number, table, 0, NAME, &err));
    assert_true(number == -1.5);
    assert_fails(table_number(&number, table, 1, NAME, &err), ERROR_INVALID, "set/list, line 3");
    table_free(table);
}

static void texts_alike_but_for_typing(void **state)
{
    (void)state;
    assert_true(text_alike("Wrong\u00a0text.", "wrong-text"));
    assert_false(text_alike("go left", "go left now"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_way_of_saving_reads_alike),
        scratch_test(faults_are_named_with_their_line),
        scratch_test(cells_as_paths_and_numbers),
        cmocka_unit_test(texts_alike_but_for_typing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
