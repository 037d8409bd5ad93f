/* Independent jobs on several threads. */
#pragma once

#include <stddef.h>

/* The CPUs that this process may run on. */
unsigned parallel_cpu_count(void);
/*
 * Calls run for each job below job_count, in no fixed order, and returns when all are done. worker
 * is below `threads`, and no two calls with the same one overlap.
 */
void parallel_run(size_t job_count, unsigned threads,
		  void (*run)(void *context, size_t job, unsigned worker), void *context);
