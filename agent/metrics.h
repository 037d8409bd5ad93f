/* The agent's counters and gauges. Any thread may change or read them. */
#pragma once

#include <stdatomic.h>

#include "base/buf.h"
#include "base/error.h"

enum metric {
	METRIC_SAMPLES,
	METRIC_SAMPLED_NS,
	METRIC_BPF_NS,
	METRIC_SAMPLES_LOST,
	METRIC_SAMPLES_TRUNCATED,
	METRIC_SAMPLES_INCOMPLETE,
	METRIC_SAMPLES_UNNAMED,
	METRIC_SAMPLES_GUESSED,
	METRIC_SAMPLES_RUNTIME_UNSUPPORTED,
	METRIC_SAMPLES_RUNTIME_WITHOUT_FLAGS,
	METRIC_SAMPLES_RUNTIME_UNREADABLE,
	METRIC_STEPS_CHECKED,
	METRIC_STEPS_DIFFERING,
	METRIC_TASK_EVENTS_LOST,
	METRIC_WINDOWS_SENT,
	METRIC_WINDOWS_DROPPED,
	METRIC_WINDOWS_REFUSED,
	METRIC_BINARIES_SENT,
	METRIC_BINARIES_DROPPED,
	METRIC_REQUESTS_FAILED,
	METRIC_SPOOL_WINDOWS,
	METRIC_SPOOL_BYTES,
	METRIC_PERIOD_NS,
	METRIC_CPUS,
	METRIC_PROCESSES,
	METRIC_IMAGES,
	METRIC_COUNT
};

struct metrics {
	_Atomic uint64_t values[METRIC_COUNT];
};

static inline void metrics_add(struct metrics *metrics, enum metric metric, uint64_t amount)
{
	atomic_fetch_add_explicit(&metrics->values[metric], amount, memory_order_relaxed);
}

static inline void metrics_set(struct metrics *metrics, enum metric metric, uint64_t value)
{
	atomic_store_explicit(&metrics->values[metric], value, memory_order_relaxed);
}

/* Prometheus's text format, with the process's CPU time and memory. */
void metrics_format(const struct metrics *metrics, struct buf *out);

struct metrics_server;

/* Whether metrics_server_new would understand it. */
int metrics_check_address(const char *address, struct error *error);
/* Answers GET /metrics from a thread of its own. address is HOST:PORT; port 0 picks a free one. */
int metrics_server_new(const char *address, struct metrics *metrics, struct metrics_server **out,
		       struct error *error);
void metrics_server_free(struct metrics_server *server);
