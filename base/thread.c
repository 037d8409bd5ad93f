#include "base/thread.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
	pthread_t thread;
	int cause = pthread_create(&thread, NULL, run, argument);

	if (cause) {
		log_write(LEVEL_ERROR, "cannot start the thread '%s': %s", name, strerror(cause));
		abort();
	}
	pthread_setname_np(thread, name);
	return thread;
}

void thread_give_way(int niceness)
{
	setpriority(PRIO_PROCESS, (id_t)gettid(),
		    getpriority(PRIO_PROCESS, (id_t)getpid()) + niceness);
}

bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns)
{
	struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };

	return !pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline);
}
