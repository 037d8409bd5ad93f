/* Stored stacks as a tree, or as a profile again for other tools. */
#pragma once

#include "collector/query.h"
#include "profile/calltree.h"
#include "profile/profile.h"

struct stack_totals {
	int64_t start, end;
	double cpu_ns, samples;
};

/* Adds the selection's stacks to tree, unless it has no samples. */
int query_stacks(struct store *store, const struct selection *selection, struct calltree *tree,
		 struct stack_totals *totals, struct error *error);

/*
 * All of the selection's stacks in one profile, which has no samples if there are none. Its period
 * is the mean CPU time of the stored samples. -EFBIG past LIMIT_PROFILE_FRAMES.
 */
int query_profile(struct store *store, const struct selection *selection, struct profile **out,
		  struct error *error);
