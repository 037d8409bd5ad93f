#include "base/periodic.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/thread.h"

struct periodic {
	periodic_task *task;
	void *context;
	int niceness;
	int64_t interval_ns;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	_Atomic bool stop;
};

/* started_ns is 0 before the first run. False once it is time to stop. */
static bool wait_until_due(struct periodic *periodic, int64_t started_ns)
{
	pthread_mutex_lock(&periodic->lock);
	for (bool is_due = false; !is_due && !periodic->stop;) {
		if (!periodic->interval_ns)
			pthread_cond_wait(&periodic->changed, &periodic->lock);
		else
			is_due = !started_ns || !thread_wait(&periodic->changed, &periodic->lock,
							     started_ns + periodic->interval_ns);
	}
	pthread_mutex_unlock(&periodic->lock);
	return !periodic->stop;
}

static void *repeat(void *argument)
{
	struct periodic *periodic = argument;

	thread_give_way(periodic->niceness);
	for (int64_t started_ns = 0; wait_until_due(periodic, started_ns);) {
		started_ns = clock_monotonic_ns();
		periodic->task(periodic->context, &periodic->stop);
	}
	return NULL;
}

void periodic_set_interval(struct periodic *periodic, double interval_s)
{
	pthread_mutex_lock(&periodic->lock);
	periodic->interval_ns = (int64_t)(MIN(interval_s, 1e9) * NS_PER_S);
	pthread_cond_signal(&periodic->changed);
	pthread_mutex_unlock(&periodic->lock);
}

struct periodic *periodic_start(const char *name, double interval_s, int niceness,
				periodic_task *task, void *context)
{
	struct periodic *periodic = xmalloc(sizeof(*periodic));

	*periodic = (struct periodic){ task, context, niceness, .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER };
	periodic_set_interval(periodic, interval_s);
	periodic->thread = thread_start(name, repeat, periodic);
	return periodic;
}

void periodic_stop(struct periodic *periodic)
{
	pthread_mutex_lock(&periodic->lock);
	periodic->stop = true;
	pthread_cond_signal(&periodic->changed);
	pthread_mutex_unlock(&periodic->lock);
	pthread_join(periodic->thread, NULL);
	free(periodic);
}
