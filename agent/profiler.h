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
};

struct profiler;

/* Sampling has begun when this returns. The arguments have to outlive the profiler. */
int profiler_new(const struct profiler_options *options, struct writer *writer,
		 struct metrics *metrics, struct profiler **out, struct error *error);
void profiler_free(struct profiler *profiler);
DEFINE_AUTO(profiler, struct profiler, profiler_free)

/* Until stop_fd is readable or what --pid named has ended. Then closes the last window. */
void profiler_run(struct profiler *profiler, int stop_fd);
