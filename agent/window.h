/* The samples of one interval, gathered into a profile as schema/wire.h describes it. */
#pragma once

#include "agent/kernel/program.h"
#include "agent/process/processes.h"
#include "agent/unwind/unwind.h"
#include "profile/profile.h"

/* Set the first three fields; the others start as zeros. */
struct window {
	struct program *program; /* names the kernel's addresses */
	/* Called for a binary's first frame in each window. */
	void (*on_binary)(void *context, const struct mapping *mapping, struct task task);
	void *context;

	struct profile *profile;
	uint32_t serial;
	size_t name_bytes;	    /* of runtimes' functions */
	struct idmap user_frames;   /* by module and offset */
	struct idmap kernel_frames; /* by address */
	uint32_t stack[1 + AGENT_MAX_USER_FRAMES + KERNEL_MAX_FRAMES];
};

void window_open(struct window *window);
void window_add(struct window *window, struct process *process, const struct sample *sample,
		const struct user_stack *user);
/* Whether it has reached the memory that a window may take. */
bool window_is_full(const struct window *window);
/* Returns the profile with a fresh id; its host, times and counters are the caller's to set. */
struct profile *window_close(struct window *window);
