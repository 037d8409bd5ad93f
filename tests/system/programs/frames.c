/*
 * Spins 30 frames deep, each of another function, and watches the clock for the short gaps that
 * interrupts leave. For each SIGUSR1 it prints, since the last: the seconds that it watched, the
 * number of gaps, and the seconds that they took. The scheduler's own ticks are left out.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>

#include "burn.h"

#define SHORTEST_GAP_NS 1500
/* Longer ones are the hypervisor running something else. */
#define LONGEST_GAP_NS 250000
/* Every usual CONFIG_HZ but 300 ticks on whole milliseconds. */
#define TICK_NS 1000000
#define NEAR_TICK_NS 100000

static volatile sig_atomic_t is_asked;

static void on_signal(int number)
{
	is_asked = 1;
}

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool was_preempted(void)
{
	static long before;
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	bool changed = usage.ru_nivcsw != before;
	before = usage.ru_nivcsw;
	return changed;
}

static bool is_near_tick(int64_t time_ns)
{
	return (time_ns + NEAR_TICK_NS) % TICK_NS < 2 * NEAR_TICK_NS;
}

static FRAME void watch(void)
{
	int64_t watched_ns = 0, gaps = 0, gaps_ns = 0;

	for (int64_t last_ns = now_ns(); !is_asked;) {
		int64_t time_ns = now_ns(), step_ns = time_ns - last_ns;
		bool is_gap = step_ns >= SHORTEST_GAP_NS;

		if (!(is_gap && was_preempted()) && !is_near_tick(last_ns) &&
		    step_ns <= LONGEST_GAP_NS) {
			watched_ns += step_ns;
			gaps += is_gap;
			gaps_ns += is_gap ? step_ns : 0;
		}
		last_ns = is_gap ? now_ns() : time_ns;
	}
	is_asked = 0;
	printf("%.9f %ld %.9f\n", (double)watched_ns / 1e9, gaps, (double)gaps_ns / 1e9);
	fflush(stdout);
}

#define LEVEL(name, callee)                \
	static FRAME void name(void)       \
	{                                  \
		volatile char locals[160]; \
		locals[0] = 0;             \
		callee();                  \
		locals[1] = locals[0];     \
	}
#define FIVE_LEVELS(name, callee) \
	LEVEL(name##_4, callee)   \
	LEVEL(name##_3, name##_4) \
	LEVEL(name##_2, name##_3) \
	LEVEL(name##_1, name##_2) \
	LEVEL(name, name##_1)

FIVE_LEVELS(sixth, watch)
FIVE_LEVELS(fifth, sixth)
FIVE_LEVELS(fourth, fifth)
FIVE_LEVELS(third, fourth)
FIVE_LEVELS(second, third)
FIVE_LEVELS(first, second)

int main(void)
{
	signal(SIGUSR1, on_signal);
	for (;;)
		first();
}
