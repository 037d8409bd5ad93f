/* A commit's files in a scratch folder. The repository that they come from is only read. */
#pragma once

#include "detector/source/repo.h"

/* What git sets for its hooks, and would turn a git in the scratch folder on the user's. */
extern const char *const checkout_foreign_variables[];

/*
 * Makes the new folder a repository of its own, which borrows the objects and has the tags and the
 * origin, so that `git describe` and `git submodule` work in it. No hook runs.
 */
int checkout_make(struct repo *repo, const char *hash, const char *folder, struct error *error);
/* Whether the user's own work tree is at this commit, with edits to files that git tracks. */
bool checkout_has_edits(struct repo *repo, const char *hash);
