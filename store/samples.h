/* CPU sums and stacks, by service, release and time. Reads see every write that has returned. */
#pragma once

#include "profile/calltree.h"
#include "store/store.h"

/* The totals of one release of one service during one step. */
struct cell {
	const char *service;
	const char *release;   /* "" for samples that named none */
	const char *host;      /* NULL unless the resolution is SUMS_BY_HOST */
	int64_t start, end;    /* of its earliest and its latest window; start decides the step */
	uint64_t host_seconds; /* the windows' durations, added up over the hosts */
	uint64_t cpu_ns, samples;
	uint64_t truncated_ns; /* in stacks that lack their root */
	uint64_t unnamed_ns;   /* in stacks with a frame that has no name */
	int64_t longest_s;     /* the duration of its longest window */
};

/* Makes `cell` the total of both. */
void cell_merge(struct cell *cell, const struct cell *more);

enum sums_resolution {
	SUMS_BY_STEP,  /* all hosts together, at the layout's step */
	SUMS_BY_GRAIN, /* all hosts together, at the layout's grain */
	SUMS_BY_HOST,  /* each host of the service's panel, at the grain */
};
/* Where detail has expired (store/upkeep.h), by step gives the grain's cells and by host none. */

struct sums_query {
	enum sums_resolution resolution;
	const char *service; /* NULL for all */
	const char *release; /* NULL for all */
	int64_t from, to;    /* the steps that start in [from, to) */
	uint64_t function;   /* 0 for all */
	bool as_stored;	     /* without the names that arrived late */
};

/*
 * A scan delivers batches in no particular order: first a batch's cells, then, for each function
 * with CPU in any of them, its sums in each. One cell may come in parts, in several batches and
 * with parts of a step's time, so the reader adds them up. What is passed lasts for the batch.
 */
struct sums_visitor {
	void (*cells)(void *context, const struct cell *cells, size_t count);
	/* NULL reads only the cells, which is much cheaper. */
	void (*function)(void *context, uint64_t id, const uint64_t *inclusive_ns,
			 const uint64_t *self_ns);
	void *context;
};

int store_scan_sums(struct store *store, const struct sums_query *query,
		    const struct sums_visitor *visitor, struct error *error);

struct stacks_query {
	const char *service; /* NULL for all */
	const char *release; /* NULL for all */
	int64_t from, to;    /* widened to the steps at which stacks of that age are kept */
	bool as_stored;	     /* without the names that arrived late */
};

/* Adds the stacks to tree. The rarest may have been folded into their callers. */
int store_read_stacks(struct store *store, const struct stacks_query *query, struct calltree *tree,
		      struct error *error);

/*
 * Between these two calls, sums and stacks are read as they were at one moment. Other reads may
 * see later writes, as may these after five minutes or for a very slow write. The handle itself
 * must not write meanwhile.
 */
int store_begin_snapshot(struct store *store, struct error *error);
void store_end_snapshot(struct store *store);
