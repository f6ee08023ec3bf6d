#include "base/process.h"
#include "tests/scratch.h"

#include <math.h>
#include <sys/stat.h>

static void write_text(const char *path, const char *text)
{
    test_write_file(path, text, strlen(text));
}

static void the_tightest_ancestor_sets_the_quota(void **state)
{
    (void)state;
    assert_false(mkdir("pod", 0700) || mkdir("pod/app", 0700));
    write_text("groups", "0::/pod/app\n");
    write_text("pod/app/cpu.max", "max 100000\n");
    assert_true(isinf(process_cpu_quota("groups", ".")));
    write_text("pod/cpu.max", "250000 100000\n");
    assert_float_equal(process_cpu_quota("groups", "."), 2.5, 0);
    write_text("pod/app/cpu.max", "25000 50000\n");
    assert_float_equal(process_cpu_quota("groups", "."), 0.5, 0);
}

static void a_version_1_container_sees_its_group_at_the_mount(void **state)
{
    (void)state;
    assert_false(mkdir("cpu,cpuacct", 0700));
    write_text("groups", "5:memory:/docker/1f\n4:cpu,cpuacct:/docker/1f\n\n");
    write_text("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    write_text("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_true(isinf(process_cpu_quota("groups", ".")));
    write_text("cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
    assert_float_equal(process_cpu_quota("groups", "."), 3, 0);
    assert_true(isinf(process_cpu_quota("absent", ".")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_tightest_ancestor_sets_the_quota),
        scratch_test(a_version_1_container_sees_its_group_at_the_mount),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
