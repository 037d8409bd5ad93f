/* What changed in the source between two releases. A repository's failure is no failure here. */
#pragma once

#include "detector/source/touches.h"
#include "store/catalog.h"

struct source_range {
	const struct release *old, *new;
	/* NULL, or why the source cannot be read, in which case the rest is empty. */
	char *problem;
	bool is_registered; /* both have commits, so a problem may pass */
	struct repo *repo;
	struct change_set changes;
	struct commit_list commits;
	struct change_set
		*commit_changes; /* one for each commit, after source_range_read_commits */
	struct touches touches;	 /* after source_range_read_touches */
};

/* All zeros but for cache_dir is ready for use. */
struct sources {
	const char *cache_dir;
	LIST(struct open_repo *) repos;
	LIST(struct source_range *) ranges;
};

/* Lives until sources_forget. */
struct source_range *sources_range(struct sources *sources, const struct release *old,
				   const struct release *new);
void source_range_read_commits(struct source_range *range);
void source_range_read_touches(struct source_range *range);
/* Frees the ranges, but keeps the repositories open. */
void sources_forget(struct sources *sources);
void sources_clear(struct sources *sources);

/* In one of the range's sets, the change to this sampled function, on either side, or NULL. */
const struct function_change *source_range_find(const struct source_range *range,
						const struct change_set *set,
						const struct function *function);
