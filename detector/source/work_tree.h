/* The files on disk as a git tree, so that they compare like any commit. */
#pragma once

#include "detector/source/git.h"

/*
 * What `git add -A` would stage, less new files that are not source. Files that are as in `base`
 * are not read. The tree lives in memory as long as repo; nothing is added to the repository.
 */
int work_tree_snapshot(struct repo *repo, git_tree *base, git_tree **out, struct error *error);
