#include "base/parallel.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/mem.h"
#include "base/thread.h"

struct jobs {
	void (*run)(void *context, size_t job, unsigned worker);
	void *context;
	size_t count;
	atomic_size_t next_job;
	atomic_uint next_worker;
};

unsigned parallel_cpu_count(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : (unsigned)CPU_COUNT(&allowed);
}

static void *work(void *context)
{
	struct jobs *jobs = context;
	unsigned worker = jobs->next_worker++;

	for (size_t job; (job = jobs->next_job++) < jobs->count;)
		jobs->run(jobs->context, job, worker);
	return NULL;
}

void parallel_run(size_t job_count, unsigned threads,
		  void (*run)(void *context, size_t job, unsigned worker), void *context)
{
	struct jobs jobs = { run, context, job_count };
	size_t helper_count = MAX(MIN(threads, job_count), 1) - 1;
	AUTO_FREE pthread_t *helpers = xcalloc(helper_count, sizeof(*helpers));

	for (size_t i = 0; i < helper_count; i++)
		helpers[i] = thread_start("worker", work, &jobs);
	work(&jobs);
	for (size_t i = 0; i < helper_count; i++)
		pthread_join(helpers[i], NULL);
}
