/* The working loop: from the sampler's stream, through the unwinder, into windows. */
#pragma once

#include "agent/delivery/writer.h"
#include "agent/kernel/sampler.h"
#include "agent/process/identity.h"

struct profiler_options {
	struct sampler_options sampler;
	struct identity_options identity;
	const char *host;
	int64_t window_s;
	double cpu_budget; /* a share of all CPUs */
	bool check_unwinder;
	bool removes_perf_maps;
};

struct profiler;

/* Sampling has begun when this returns. The arguments have to outlive the profiler. */
int profiler_new(const struct profiler_options *options, struct writer *writer,
		 struct metrics *metrics, struct profiler **out, struct error *error);
void profiler_free(struct profiler *profiler);
DEFINE_AUTO(profiler, struct profiler, profiler_free)

/* Until wake_fd is readable or the monotonic time has come. False once --pid's have all ended. */
bool profiler_run(struct profiler *profiler, int wake_fd, int64_t until_ns);
/* Closes the last window. */
void profiler_finish(struct profiler *profiler);
/*
 * Goes on by other options, in the same window; of the sampler's, only the rate counts. The earlier
 * ones may then be freed, except for the first, which hold the scope.
 */
int profiler_reconfigure(struct profiler *profiler, const struct profiler_options *options,
			 struct error *error);
