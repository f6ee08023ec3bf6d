/* cmocka, and what the C tests share. */
#ifndef TESTS_TESTING_H
#define TESTS_TESTING_H

#include "base/bytes.h"
#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Both take a call that fills the `err` in scope. abort() tells the analyser that a failure ends
 * the test. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if (!(call)) {                                                                             \
            fail_msg("%s: %s", #call, err.message);                                                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define assert_fails(call, expected_code, words)                                                   \
    do {                                                                                           \
        assert_false(call);                                                                        \
        if (err.code != (expected_code) || !strstr(err.message, words))                            \
            fail_msg("%s: error %d, %s", #call, err.code, err.message);                            \
    } while (0)

/* A seeded generator of 16-bit numbers. */
static inline unsigned test_random(uint32_t *seed)
{
    *seed = *seed * 1664525 + 1013904223;
    return *seed >> 16;
}

/* Empty if there is no such file. */
static inline struct bytes test_read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return (struct bytes){calloc(1, 1), 0};
    fseek(file, 0, SEEK_END);
    const size_t size = (size_t)ftell(file);
    rewind(file);
    const struct bytes all = {calloc(1, size + 1), size};
    assert_int_equal(fread(all.data, 1, size, file), size);
    fclose(file);
    return all;
}

static inline void test_write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    fclose(file);
}

/* A path within the optional corpora and captures. The test is skipped without it. */
static inline const char *test_shared(char path[PATH_MAX], const char *name)
{
    const char *shared = getenv("VIVD_SHARED");
    struct stat status;
    snprintf(path, PATH_MAX, "%s/%s", shared ? shared : "../shared", name);
    if (stat(path, &status) != 0) {
        print_message("skipped: there is no %s\n", path);
        skip();
    }
    return path;
}

#endif
