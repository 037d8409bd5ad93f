/* Which commits of a range made each of its changes. */
#pragma once

#include "detector/source/changes.h"

struct touch_list {
	uint32_t *items; /* positions in the list of commits, oldest first */
	size_t count, capacity;
};

struct touches {
	struct touch_list *functions, *outside; /* one for each change of the set, in its order */
	size_t function_count, outside_count;
};

/* set is changes_between two revisions and commits are theirs. Renames on the way are followed. */
int touches_find(struct repo *repo, const struct change_set *set, const struct commit_list *commits,
		 struct touches *out, struct error *error);
void touches_clear(struct touches *touches);
