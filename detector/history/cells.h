/* A service's totals at the store's grain, with the parts of each cell added up. */
#pragma once

#include "store/catalog.h"
#include "store/samples.h"

#define NO_RELEASE UINT32_MAX

/* What is needed to tell which cell a part belongs to. */
struct cell_scope {
	const char *service;
	int64_t grain_s;
	struct idmap releases; /* from the hash of a name to its number */
};

struct total {
	int64_t time;	    /* the grain's start */
	int64_t start, end; /* of the windows in it */
	int64_t longest_s;
	uint32_t release;
	uint32_t host; /* numbered by name; 0 for all hosts together */
	double samples, cpu_s, host_seconds, truncated_s, unnamed_s;
};

struct totals {
	struct total *items; /* by time, release and host */
	size_t count, capacity;
	struct idmap index;
	struct strtab hosts;
};

/* Fills empty totals, by SUMS_BY_GRAIN or SUMS_BY_HOST, less the releases that the scope lacks. */
int totals_read(struct store *store, const struct cell_scope *scope,
		enum sums_resolution resolution, int64_t from, int64_t to, struct totals *out,
		struct error *error);
void totals_clear(struct totals *totals);

/* The position of the total that this part belongs to, or IDMAP_NONE. */
uint32_t totals_find_part(struct totals *totals, const struct cell_scope *scope,
			  const struct cell *part);
uint32_t totals_find(const struct totals *totals, int64_t time, uint32_t release, uint32_t host);
/* The position of the first total at or after time. */
size_t totals_since(const struct totals *totals, int64_t time);
