/* The kernel's side as one stream: samples and task events, in the order in which they happened. */
#pragma once

#include "agent/kernel/scope.h"

struct sampler_options {
	struct scope_options scope;
	double hz;
	uint64_t stack_bytes;
	uint64_t ring_bytes; /* 0 to suit the rate and the number of CPUs */
	bool allow_unsafe_kernel;
};

struct sampler_listener {
	void (*on_event)(void *context, const struct task_event *event);
	void (*on_sample)(void *context, const struct sample *sample);
	void *context;
};

struct sampler;

/* Sampling has begun when this returns. options has to outlive the sampler. */
int sampler_new(const struct sampler_options *options, struct sampler **out, struct error *error);
void sampler_free(struct sampler *sampler);
DEFINE_AUTO(sampler, struct sampler, sampler_free)

struct program *sampler_program(struct sampler *sampler);
size_t sampler_cpu_count(const struct sampler *sampler);
/* Takes effect with the next spell. */
void sampler_set_period(struct sampler *sampler, int64_t mean_period_ns);

/* Sleeps until there is work, or deadline_ns at the latest. False if stop_fd is readable. */
bool sampler_wait(struct sampler *sampler, int64_t deadline_ns, int stop_fd);
/* Hands on what happened before the call, however fast more arrives. Returns that time. */
int64_t sampler_drain(struct sampler *sampler, const struct sampler_listener *listener);
/* For about once a second. False once the processes that --pid named have all ended. */
bool sampler_tend(struct sampler *sampler, int64_t now_ns);
