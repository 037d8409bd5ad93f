/* One service's recent past in memory, at the store's grain and without warm-up. */
#pragma once

#include <stdbool.h>

#include "base/idmap.h"
#include "base/mem.h"

/* One release during one grain, over all hosts. */
struct history_cell {
	int64_t time;	    /* the grain's start */
	int64_t start, end; /* of the windows in it */
	uint32_t release;
	double samples, cpu_s, host_seconds;
	double truncated, unnamed; /* samples */
};

/* One panel host's part in a cell. */
struct host_cell {
	uint32_t host, cell;
	double samples;
	double cpu_s, seconds;
};

enum measure { MEASURE_INCLUSIVE, MEASURE_SELF };

static inline const char *measure_name(enum measure measure)
{
	return measure == MEASURE_SELF ? "self" : "inclusive";
}

struct history_function {
	uint64_t id;
	float *counts; /* samples in each cell: all the inclusive ones, then all the self ones */
};

struct history {
	int64_t grain_s, from, to;
	LIST(struct history_cell) cells;   /* by time, then release */
	LIST(struct host_cell) host_cells; /* by cell */
	size_t host_count;
	LIST(struct history_function) functions; /* by id */
	struct idmap function_index;
};

static inline const float *history_counts(const struct history *history, uint32_t function,
					  enum measure measure)
{
	return history->functions.items[function].counts + measure * history->cells.count;
}

/*
 * Reads the panel hosts' function sums, which are too many to keep. columns has an entry for each
 * host cell: where to add it, or NO_COLUMN. The counts of a function and measure go to
 * out[(2 * function + measure) * column_count + column]. A failure is for the reader to remember.
 */
struct panel_reader {
	void (*read)(void *context, const uint32_t *columns, size_t column_count, float *out);
	void *context;
};

#define NO_COLUMN UINT32_MAX
