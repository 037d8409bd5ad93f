/* Which stored form answers which part of a query's time. Every back end answers by these. */
#pragma once

#include "store/parts/part.h"
#include "store/samples.h"

/* The windows that start in [from, to). */
struct span {
	int64_t from, to;
};

/* Before these times, a store may have dropped its finer data. */
struct detail_marks {
	int64_t step_stacks_since, detail_since;
};

/* Either span may be empty. */
struct sums_plan {
	struct span coarse; /* from PART_GRAIN_TILE */
	struct span fine;
	enum part_kind fine_kind;
};

struct sums_plan plan_sums(const struct sums_query *query, struct store_layout layout,
			   struct detail_marks marks);

/* Whole grains come from their own trees, and the rest at either end from those of steps. */
struct stacks_plan {
	struct span all, grains;
};

struct stacks_plan plan_stacks(const struct stacks_query *query, struct store_layout layout,
			       struct detail_marks marks);
