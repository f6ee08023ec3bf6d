/* What the system grants this process, and what it has taken. Any thread may call, but each of
 * these reads a small file or two under /proc and /sys. */
#ifndef BASE_PROCESS_H
#define BASE_PROCESS_H

#include <stdint.h>

/* The cores that it may use: its affinity, or its control group's quota if that is less. */
double process_cores(void);

/* The tightest CPU quota, in cores, of the groups in `membership` (as /proc/self/cgroup) and their
 * ancestors, under the hierarchies mounted at `root`. Infinite if there is none. */
double process_cpu_quota(const char *membership, const char *root);

uint64_t process_resident_bytes(void);

#endif
