/*
 * Loads the machine in bursts until it is killed: one thread for each CPU spins and sweeps memory
 * for 0.05 to 0.5 s, after pauses of 0.1 to 1.5 s.
 */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/rng.h"

#define SWEPT_BYTES (32u << 20)
#define STRIDE_BYTES (1u << 20)

static int64_t start_ns;

static int64_t between_ms(struct rng *rng, uint64_t least, uint64_t most)
{
	return (int64_t)(least + rng_below(rng, most - least)) * NS_PER_MS;
}

/* All threads draw the same times, and so burst together. */
static void *burst(void *memory)
{
	struct rng rng = { (uint64_t)start_ns };

	for (int64_t until_ns = start_ns;;) {
		until_ns += between_ms(&rng, 100, 1500);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ until_ns / NS_PER_S, until_ns % NS_PER_S },
				NULL);
		until_ns += between_ms(&rng, 50, 500);
		for (size_t at = 0; clock_monotonic_ns() < until_ns; at += STRIDE_BYTES)
			explicit_bzero((char *)memory + at % SWEPT_BYTES, STRIDE_BYTES);
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	start_ns = clock_monotonic_ns();
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		pthread_create(&thread, NULL, burst, xmalloc(SWEPT_BYTES));
	pause();
}
