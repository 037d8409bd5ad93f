/*
 * Which processes are sampled: all, a cgroup's, or some and their descendants. The kernel does the
 * filtering. Where it cannot tell a cgroup's members, as with cgroup v1, they are listed every
 * second and followed like --pid's.
 */
#pragma once

#include "agent/kernel/program.h"
#include "agent/kernel/task_events.h"
#include "base/settings.h"

struct scope_options {
	struct string_list pids;
	const char *cgroup;
};

/* Clear it even if scope_open fails. */
struct scope {
	enum scope_kind kind;
	struct pids roots;
	const char *cgroup;
	int cgroup_fd;
};

int scope_open(struct scope *scope, const struct scope_options *options, struct error *error);
void scope_clear(struct scope *scope);

/* Follows the processes that are there at the start. */
int scope_follow(struct scope *scope, struct program *program, struct error *error);
/* Has events report on the followed processes. */
int scope_watch(const struct scope *scope, struct program *program, struct task_events *events,
		struct error *error);
/* Catches up with a cgroup that is listed or made anew. False once all of --pid has ended. */
bool scope_refresh(struct scope *scope, struct program *program, struct task_events *events);
