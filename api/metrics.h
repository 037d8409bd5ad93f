/* The collector's own state, for Prometheus. docs/collector.md lists the series. */
#pragma once

#include <stdatomic.h>

#include "api/access.h"

#define METRICS_STATUSES 600

enum task { TASK_COMPACTION, TASK_RETENTION, TASK_DETECTION, TASK_COUNT };

extern const char *const task_names[TASK_COUNT];

struct task_metrics {
	_Atomic uint64_t runs, failures;
	_Atomic int64_t duration_ns; /* of the latest run */
	/*
	 * When the latest good run began, in Unix seconds; what came before it has been dealt with.
	 */
	_Atomic int64_t done_until;
};

/* Starts as zeros with start_time set. Any thread may write. */
struct metrics {
	int64_t start_time;
	_Atomic uint64_t replies[ROLE_ANYONE + 1][METRICS_STATUSES];
	_Atomic uint64_t stored, duplicates, samples;
	_Atomic uint64_t connections;
	_Atomic uint64_t waiting_bytes; /* of bodies in memory */
	struct task_metrics tasks[TASK_COUNT];
};
