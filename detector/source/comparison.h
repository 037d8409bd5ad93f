/* Gathers pairs of file versions, then works out their change_set. Knows nothing of git's trees. */
#pragma once

#include "detector/source/changes.h"
#include "detector/source/match.h"
#include "detector/source/tally.h"

struct file_version {
	const char *path;
	struct source_file *file; /* NULL if this side has none */
	struct manifests *manifests;
};

/* All zeros is an empty one. */
struct comparison {
	struct change_set set;
	struct candidate_list candidates[2];
	LIST(struct source_file *) files; /* those that candidates point into */
	uint32_t file_pairs;
};

void comparison_clear(struct comparison *comparison);
/* Takes over both files. */
void comparison_add_source(struct comparison *comparison, struct file_version versions[2]);
/* A changed file that is not parsed. */
void comparison_add_other(struct comparison *comparison, const char *path);
void comparison_finish(struct comparison *comparison, struct change_set *out);
