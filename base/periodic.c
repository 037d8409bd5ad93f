#include "base/periodic.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/thread.h"

struct periodic {
	periodic_task *task;
	void *context;
	int64_t interval_ns;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t stopped;
	_Atomic bool stop;
};

static void *repeat(void *argument)
{
	struct periodic *periodic = argument;

	while (!periodic->stop) {
		int64_t next_ns = clock_monotonic_ns() + periodic->interval_ns;

		periodic->task(periodic->context, &periodic->stop);
		pthread_mutex_lock(&periodic->lock);
		while (!periodic->stop && thread_wait(&periodic->stopped, &periodic->lock, next_ns))
			continue;
		pthread_mutex_unlock(&periodic->lock);
	}
	return NULL;
}

struct periodic *periodic_start(const char *name, double interval_s, periodic_task *task,
				void *context)
{
	struct periodic *periodic = xmalloc(sizeof(*periodic));

	*periodic = (struct periodic){ task, context, (int64_t)(MIN(interval_s, 1e9) * NS_PER_S),
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .stopped = PTHREAD_COND_INITIALIZER };
	periodic->thread = thread_start(name, repeat, periodic);
	return periodic;
}

void periodic_stop(struct periodic *periodic)
{
	pthread_mutex_lock(&periodic->lock);
	periodic->stop = true;
	pthread_cond_signal(&periodic->stopped);
	pthread_mutex_unlock(&periodic->lock);
	pthread_join(periodic->thread, NULL);
	free(periodic);
}
