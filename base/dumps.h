/* Keeping a process's memory, with its keys, tokens and audio, out of core dumps. */
#ifndef BASE_DUMPS_H
#define BASE_DUMPS_H

#include <sys/prctl.h>
#include <sys/resource.h>

/* The limit alone doesn't stop a dump that the kernel pipes to a program. The flag does, and also
 * keeps the same user's other processes from reading this one's memory. */
static inline void dumps_forbid(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0);
}

#endif
