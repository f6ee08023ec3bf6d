/* A cmocka setup and teardown that run a test inside an empty folder. */
#ifndef TESTS_SCRATCH_H
#define TESTS_SCRATCH_H

#include "tests/testing.h"

#include <ftw.h>
#include <unistd.h>

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

static inline int scratch_enter(void **state)
{
    char *folder = strdup(P_tmpdir "/vivd-test-XXXXXX");
    *state = folder;
    return !folder || !mkdtemp(folder) || chdir(folder);
}

static inline int scratch_remove(const char *path, const struct stat *status, int type,
                                 struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    const int status = chdir("/") || nftw(*state, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return status;
}

#endif
