/* An agent that is started to sample some processes and their descendants. */
#pragma once

#include <sys/types.h>

#include "profile/symbolize.h"

struct sampling_options {
	double hz;
	bool allow_unsafe_kernel;
	bool gives_runtime_flags; /* to Node and the JVM, whose perf maps are then cleared away */
	struct symbol_options symbols;
};

struct sampling {
	const struct sampling_options *options;
	bool is_quiet; /* the agent's reason for not starting goes into the error, not the log */

	char *folder;
	pid_t agent; /* 0 unless running */
};

/* Returns once the processes are being sampled, or -ENOTSUP if that cannot be done here. */
int sampling_start(struct sampling *sampling, const uint64_t *pids, size_t count,
		   struct error *error);
int sampling_stop(struct sampling *sampling, struct error *error);
/* After sampling_stop: the stacks, with names. */
int sampling_read(const struct sampling *sampling, struct local_tables *tables,
		  struct profile **out, struct error *error);
void sampling_clear(struct sampling *sampling);
