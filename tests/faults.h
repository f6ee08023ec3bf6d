/* Makes allocations and I/O fail on demand. It is linked into test programs alone, where it stands
 * in for the C library's functions, for the shared libraries too.
 *
 * If $VIVD_FAULTS names a file, the controls are mapped from it, so that another process can work
 * them. tests/faults.py has the same members in the same order. */
#ifndef TESTS_FAULTS_H
#define TESTS_FAULTS_H

#include <stdatomic.h>

struct faults {
    /* Each counts down while it is positive, and the call that takes it to zero fails. */
    atomic_llong allocations, io;
    atomic_llong crashes; /* that call kills the process instead */

    /* For SQLite's files: see faulty_disk.c. */
    atomic_llong disk_is_limited, room; /* bytes by which they may grow */
    atomic_llong logs_unsynced, ignores_syncs;
};

extern struct faults *faults;

#endif
