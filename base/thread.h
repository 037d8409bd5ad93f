/* Threads with names, and waits with deadlines. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Aborts if no thread can be had, as running out of memory does. name has up to 15 characters. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);
/* Makes the calling thread this much nicer than the main one, for good. */
void thread_give_way(int niceness);
/* pthread_cond_wait that returns false once the monotonic clock has reached deadline_ns. */
bool thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns);
