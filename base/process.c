#include "base/process.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first or second word of a file, as a number. Zero if it is missing, or a word like "max". */
static double read_number(const char *folder, const char *name, int word)
{
    char path[2 * PATH_MAX], line[128], *rest = line;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    if (!fgets(line, sizeof line, file))
        *line = '\0';
    fclose(file);
    if (word > 0)
        rest += strcspn(line, " ");
    return strtod(rest, NULL);
}

static double quota_of(const char *group)
{
    double quota = read_number(group, "cpu.max", 0), period = read_number(group, "cpu.max", 1);
    if (period <= 0) { /* version 1 of control groups */
        quota = read_number(group, "cpu.cfs_quota_us", 0);
        period = read_number(group, "cpu.cfs_period_us", 0);
    }
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

/* Up to the mount itself, which is the group of a container that sees only its own. */
static double quota_above(const char *root, const char *controllers, char *group)
{
    double cores = INFINITY;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        char folder[PATH_MAX];
        *end = '\0';
        snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, group);
        cores = fmin(cores, quota_of(folder));
    }
    return cores;
}

double process_cpu_quota(const char *membership, const char *root)
{
    double cores = INFINITY;
    FILE *file = fopen(membership, "re");
    if (!file)
        return cores;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) { /* ID:CONTROLLERS:GROUP */
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest)
            cores = fmin(cores, quota_above(root, controllers, strsep(&rest, "\n")));
    }
    fclose(file);
    return cores;
}

double process_cores(void)
{
    cpu_set_t cpus;
    return fmin(sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : CPU_COUNT(&cpus),
                process_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

uint64_t process_resident_bytes(void)
{
    return (uint64_t)read_number("/proc/self", "statm", 1) * (uint64_t)getpagesize();
}
