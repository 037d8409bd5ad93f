/* A task that runs again and again on a thread of its own. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct periodic;

/* stop turns true when the task should end early. */
typedef void periodic_task(void *context, const _Atomic bool *stop);

/*
 * Runs task now, and then every interval_s from one start to the next. Runs never overlap: one
 * that overruns is followed by the next at once. name shows in `top -H`, up to 15 characters.
 * niceness is as for thread_give_way.
 */
struct periodic *periodic_start(const char *name, double interval_s, int niceness,
				periodic_task *task, void *context);
/* Counts from the start of the latest run. With 0, here or at the start, no run is due. */
void periodic_set_interval(struct periodic *periodic, double interval_s);
/* Waits for a run in progress, and frees periodic. */
void periodic_stop(struct periodic *periodic);
