/* Finds the language runtime that a process runs, and puts its functions into the stacks. */
#pragma once

#include "agent/runtime/runtime.h"

struct runtimes;

/* The program and its table have to outlive the result, and that every instance. */
struct runtimes *runtimes_new(struct program *program, __u64 *known_codes, bool removes_perf_maps);
void runtimes_free(struct runtimes *runtimes);

/*
 * For each executable mapping of a process, as early as it is known. Sets *instance at the first
 * runtime, and then returns true. parent stands in for a process that has already ended.
 */
bool runtimes_note_mapping(struct runtimes *runtimes, struct instance **instance,
			   struct image *image, struct task task, pid_t parent);
/* Has BPF copy what the runtime needs from this process. Returns flags for its policy. */
uint32_t runtimes_prepare(struct runtimes *runtimes, const struct instance *instance, pid_t pid);

/* Both accept NULL. */
struct instance *instance_hold(struct instance *instance);
void instance_release(struct instance *instance);

/* Returns native itself, or a stack that is valid until the next call. instance may be NULL. */
const struct user_stack *runtimes_name_frames(struct runtimes *runtimes, struct instance *instance,
					      const struct sample *sample,
					      const struct user_stack *native,
					      enum runtime_gap *gap);
