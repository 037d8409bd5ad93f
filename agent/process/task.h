/* A thread, by way of which a process is found in /proc. */
#pragma once

#include <errno.h>
#include <signal.h>
#include <stdbool.h>

#include "bpf/records.h"

struct task {
	pid_t pid, tid;
};

static inline struct task task_of(const struct record_header *sample)
{
	return (struct task){ (pid_t)sample->pid, (pid_t)sample->tid };
}

/*
 * The thread, as the process's own entries are empty once its main thread exits. But a brief one
 * is gone by the time its sample is read, and then the main thread stands in.
 */
static inline pid_t task_live_thread(struct task task)
{
	bool is_gone = task.tid != task.pid && tgkill(task.pid, task.tid, 0) && errno == ESRCH;

	return is_gone ? task.pid : task.tid;
}
