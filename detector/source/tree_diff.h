/* Feeds the files that differ between two git trees to a comparison. */
#pragma once

#include "detector/source/changes.h"
#include "detector/source/git.h"

/* A NULL tree is an empty one. If paths is not NULL, only those files are looked at. */
int tree_diff_changes(struct repo *repo, git_tree *old, git_tree *new, const struct strtab *paths,
		      struct change_set *out, struct error *error);
