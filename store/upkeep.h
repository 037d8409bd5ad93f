/* Looking after a store: its size, deleting what is old, copies and checks. */
#pragma once

#include "store/store.h"

struct store_usage {
	uint64_t used_bytes;	 /* what the data takes; the files may have free room besides */
	uint64_t room_bytes;	 /* how much more fits before windows are refused; or INT64_MAX */
	uint64_t log_bytes;	 /* besides the data; it grows while one read lasts */
	uint64_t pending_slices; /* those that wait for compaction */
	/* Where the periods start that hold the oldest sums and the oldest detail; 0 if none. */
	int64_t oldest, oldest_detail;
	int64_t newest; /* the end of the latest window; 0 if none */
};

/* Quick enough to be called for every scrape of metrics. */
int store_usage(struct store *store, struct store_usage *out, struct error *error);

/* Data expires in whole periods of this length: a day, with the default layout. */
int64_t store_expiry_period_s(const struct store *store);

/*
 * Detail is the sums by step and by host, and the stacks by grain. Without it there remain the sums
 * by grain and the stacks by period. Releases and records never expire.
 */
struct expiry {
	int64_t detail_before, all_before;
	int64_t live_ids_before; /* no earlier live window can be sent again */
	size_t period_tree_nodes;
	const _Atomic bool *stop; /* may be NULL; ends the work early */
};

/* Works in many short transactions, and gives the space back to the file system. */
int store_expire(struct store *store, const struct expiry *expiry, struct error *error);

/* Makes `folder` a data folder with this one's content at one moment. -EEXIST if it is one. */
int store_backup(struct store *store, const char *folder, struct error *error);

struct store_inventory {
	uint64_t services, functions, records;
	uint64_t samples; /* in all the sums */
	double cpu_s;
	uint64_t step_points; /* a function in a step, within the tiles that have a row for it */
	struct {
		uint64_t pending, step_sums, grain_sums, host_sums, step_stacks, stacks, symbols;
	} bytes;
};

struct check_visitor {
	void (*problem)(void *context, const char *text);
	void *context;
};

/* Reads and verifies everything, as of one moment. Fails only if it cannot look. */
int store_check(struct store *store, const struct check_visitor *visitor,
		struct store_inventory *out, struct error *error);
