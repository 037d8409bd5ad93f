/* The kernel's notices of forks, execs, exits and executable mappings, from perf's side band. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "agent/kernel/cpus.h"
#include "bpf/records.h"

/* Forks and exits are those of processes, or their main threads; other threads' are left out. */
enum task_event_kind { TASK_FORK, TASK_EXEC, TASK_MAPPING, TASK_EXIT, TASK_EVENTS_LOST };

struct task_event {
	enum task_event_kind kind;
	int64_t time_ns; /* CLOCK_MONOTONIC */
	pid_t pid, tid;
	pid_t parent, parent_tid;		    /* TASK_FORK */
	uint64_t start, end, offset, device, inode; /* TASK_MAPPING */
	char *path;				    /* likewise */
	uint64_t lost;				    /* TASK_EVENTS_LOST: how many, if known */
};

struct task_events;

/* The kernel reports only on the scope; for SCOPE_PIDS, on what task_events_watch names. */
int task_events_new(const struct cpus *cpus, enum scope_kind scope, int cgroup_fd,
		    struct task_events **out, struct error *error);
void task_events_free(struct task_events *events);
DEFINE_AUTO(task_events, struct task_events, task_events_free)

/* Takes in the process's threads and whatever they start from now on, as far as it can. */
void task_events_watch(struct task_events *events, pid_t pid);
/* For SCOPE_CGROUP: reports on this one, which has taken the place of the last. */
int task_events_watch_cgroup(struct task_events *events, int cgroup_fd);
/* Whether the kernel can confine its reports to this cgroup. */
bool task_events_can_watch_cgroup(int cgroup_fd);

/* Readable when there are new events. */
int task_events_wake_fd(const struct task_events *events);
/* Takes the events of all CPUs out of the kernel's buffers. */
void task_events_collect(struct task_events *events);
/* The earliest collected event, unless it is after until_ns. Valid until the next call. */
const struct task_event *task_events_next(struct task_events *events, int64_t until_ns);
