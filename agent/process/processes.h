/*
 * What each process has mapped and whose it is, kept up to date from task events. Events and
 * samples have to arrive in the order in which they happened. /proc/PID/maps is read only for a
 * process that was there before the agent, or after events went missing.
 */
#pragma once

#include "agent/kernel/task_events.h"
#include "agent/process/identity.h"
#include "agent/process/mappings.h"
#include "agent/runtime/runtimes.h"

struct process {
	pid_t pid, parent;
	struct incarnation incarnation; /* zeros until its first sample */
	struct mappings mappings;
	char *path;
	struct image *executable;
	struct surroundings *surroundings;
	struct instance *runtime; /* NULL for native code */
	struct identity identity; /* empty until its first sample */
	/* Its group in the window that has this serial. */
	uint32_t window_serial, window_group;

	bool has_go_code;
	bool needs_policy;	 /* what BPF should copy has changed */
	bool needs_surroundings; /* it has called exec since they were read */
	bool is_leaving;	 /* it has called exec, and the new program is not mapped yet */
	bool is_named_early;	 /* inside execve, so it is named again */
	bool is_stale;		 /* events may have been missed */
	bool may_have_exited;	 /* its main thread has */
	int64_t seen_ns, scanned_ns, exec_ns;
	UT_hash_handle hh;
};

struct processes;

/* The arguments have to outlive the table. */
struct processes *processes_new(struct images *images, struct runtimes *runtimes,
				const struct namer *namer);
void processes_free(struct processes *processes);
/* Each process is named by this one from its next sample on. */
void processes_set_namer(struct processes *processes, const struct namer *namer);

void processes_apply(struct processes *processes, const struct task_event *event);
/* Reads the surroundings of those that have just called exec, while they are still there. */
void processes_settle(struct processes *processes);

/* The process that a sample was taken in, with its identity. Valid until the next call. */
struct process *processes_find(struct processes *processes, const struct record_header *sample,
			       bool has_user_stack);
/*
 * For an address in no known mapping. False if the last look was too recent to take another.
 * Otherwise find the process again, since it may have turned out to run another program.
 */
bool processes_look_again(struct processes *processes, struct process *process,
			  const struct record_header *sample);

/* Forgets those that are gone or long idle. Returns how many are left. */
size_t processes_sweep(struct processes *processes, int64_t now_ns);
