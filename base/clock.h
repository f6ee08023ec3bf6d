/* Clocks. Any thread may call. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>

/* From an arbitrary start, and never backwards: for timeouts and latencies. */
int64_t clock_monotonic_ns(void);
int64_t clock_monotonic_ms(void);

/* Since 1970: for records. */
int64_t clock_unix_ms(void);

/* CPU time of the whole process, user and system. */
int64_t clock_cpu_ns(void);

/* The same for the calling thread. Both are system calls, unlike the clocks above. */
int64_t clock_thread_cpu_ns(void);

/* Writes a time as "2027-01-02T15:04:05.678Z". */
enum { CLOCK_TEXT_SIZE = 32 };
void clock_format(char text[CLOCK_TEXT_SIZE], int64_t unix_ms);

#endif
