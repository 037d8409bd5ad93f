/* The commits that a bisection searches, and what is known of each. */
#pragma once

#include "base/idmap.h"
#include "detector/experiment/bisection.h"
#include "detector/source/repo.h"

/* What was measured of a commit, beyond what the search needs. */
struct range_note {
	double seconds;
	char *skip_reason;
	bool misleads; /* it is skipped because it cannot be held against the good commit */
	bool has_good; /* the good commit is in its history */
};

/* The list, the search and the notes share their positions. All zeros is empty. */
struct range {
	struct repo *repo;
	struct commit_list ends; /* good, then bad */
	struct commit_list list;
	size_t dropped_count; /* commits that only the good end has */
	struct bisection search;
	struct range_note *notes;
	struct idmap positions;
};

int range_read(struct range *range, struct repo *repo, const char *good, const char *bad,
	       struct error *error);
void range_clear(struct range *range);
/* NO_COMMIT if this full hash is outside. */
size_t range_find(const struct range *range, const char *hash);
/* Adds to the time that has gone into a commit, and settles whether it may have more. */
void range_spend(struct range *range, size_t commit, double seconds, double budget_s);
void range_skip(struct range *range, size_t commit, const char *reason);
void range_distrust(struct range *range, size_t commit);
/* Takes in that a commit proved no slower than its parent, though the search had come to it. */
void range_acquit(struct range *range, size_t commit);
/* A later commit whose subject says that it reverts this one, or NO_COMMIT. */
size_t range_find_revert(const struct range *range, size_t commit);
/* Takes in that whatever was slow before this commit had been undone by then. */
void range_start_after(struct range *range, size_t commit);
