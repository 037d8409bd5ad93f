/* Spending a known amount of CPU time, however loaded the machine is. */
#pragma once

#include <time.h>

#define FRAME __attribute__((noinline, used))

static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Repeats the statement until the thread has used that much CPU time. */
#define SPEND(seconds, statement)                                           \
	for (double end_ = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (seconds); \
	     seconds_on(CLOCK_THREAD_CPUTIME_ID) < end_;)                   \
		for (int round_ = 0; round_ < 10000; round_++)              \
	statement

#define BURN(seconds) SPEND(seconds, __asm__ volatile("pause"))
