/* The loaded BPF program (bpf/sampler.bpf.c) and its maps. Nothing of it outlives the agent. */
#pragma once

#include <sys/types.h>

#include "agent/kernel/sample.h"
#include "base/error.h"
#include "base/mem.h"
#include "bpf/python.h"

struct pids {
	LIST(pid_t) each;
};

void pids_clear(struct pids *pids);

/* Returns false to leave the remaining samples in the ring. */
typedef bool sample_handler(void *context, const struct sample *sample);

struct program;

struct program_options {
	enum scope_kind scope;
	int cgroup_fd;	   /* for SCOPE_CGROUP */
	size_t ring_bytes; /* a power of two */
	size_t stack_pages;
};

int program_new(const struct program_options *options, struct program **out, struct error *error);
void program_free(struct program *program);

/* For SCOPE_CGROUP: samples this one from now on. */
int program_set_cgroup(struct program *program, int cgroup_fd);

/* For the timers to run. */
int program_tick_fd(const struct program *program);
void program_set_weight(struct program *program, int64_t weight_ns);
void program_set_policy(struct program *program, pid_t pid, const struct policy *policy);
/*
 * Takes effect with POLICY_PYTHON, and while the process or a child of it has no policy. A guess
 * replaces nothing.
 */
void program_set_python(struct program *program, pid_t pid, const struct python_layout *layout,
			bool is_guess);
/* The table of PYTHON_KNOWN_CODES keys, which BPF reads at any time. */
__u64 *program_known_codes(struct program *program);
/* The processes with POLICY_EXCLUDE are sampled again, as ones that have no policy. */
void program_forget_exclusions(struct program *program);

/* Readable when the ring should not wait for the next regular drain. */
int program_wake_fd(const struct program *program);
void program_drain(struct program *program, sample_handler *handle, void *context);
/* Since the start: the samples that found the ring full, and the time spent taking samples. */
uint64_t program_lost_samples(const struct program *program);
uint64_t program_spent_ns(const struct program *program);

/* With SCOPE_PIDS, only followed processes are sampled. Their new children are followed too. */
void program_follow(struct program *program, pid_t pid, bool is_followed);
bool program_is_following(const struct program *program, pid_t pid);
/* Appends the live processes that are followed, or whose parent is. */
int program_list_family(struct program *program, struct pids *out, struct error *error);

/* "function" or "function [module]", valid until the next call. NULL if the kernel knows none. */
const char *program_name_kernel_address(struct program *program, uint64_t address);
