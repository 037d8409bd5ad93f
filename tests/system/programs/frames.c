/*
 * Usage: frames [gaps]
 * Spins 30 frames deep, each of another function. With an argument it prints, in nanoseconds, the
 * start and the length of each gap that an interrupt leaves in its readings of the clock.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "burn.h"

#define SHORTEST_GAP_NS 1000

static bool prints_gaps;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static FRAME void watch(void)
{
	for (int64_t last_ns = now_ns(), end_ns = last_ns + 1000000000; last_ns < end_ns;) {
		int64_t step_ns = now_ns() - last_ns;

		last_ns += step_ns;
		if (prints_gaps && step_ns >= SHORTEST_GAP_NS) {
			printf("%ld %ld\n", last_ns - step_ns, step_ns);
			last_ns = now_ns();
		}
	}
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

int main(int argc, char **argv)
{
	prints_gaps = argc > 1;
	for (;;)
		first();
}
