/* Where the CPU went between two profiles, and which commits touched it. */
#pragma once

#include "base/json.h"
#include "detector/blame/sources.h"
#include "profile/calltree.h"
#include "profile/profile.h"

/* Two profiles in terms of the same functions. It borrows their names. */
struct profile_pair {
	struct calltree *trees[2];
	LIST(struct function) functions;
	struct idmap positions; /* in functions, by id */
	uint64_t samples[2];
};

void profile_pair_init(struct profile_pair *pair, struct profile *const profiles[2]);
void profile_pair_clear(struct profile_pair *pair);

/*
 * An array with one function for each cause of a change, those that grew most first. cpu_s is the
 * measured CPU time of one run of each side, since profiles only tell shares. range may be NULL.
 */
json_t *growth_explain(const struct profile_pair *pair, const double cpu_s[2],
		       struct source_range *range);
