/* The inside of struct repo, and scope-bound libgit2 objects, for this folder only. */
#pragma once

#include <git2.h>

#include "detector/source/repo.h"

DEFINE_AUTO(git_blob, git_blob, git_blob_free)
DEFINE_AUTO(git_commit, git_commit, git_commit_free)
DEFINE_AUTO(git_diff, git_diff, git_diff_free)
DEFINE_AUTO(git_object, git_object, git_object_free)
DEFINE_AUTO(git_odb, git_odb, git_odb_free)
DEFINE_AUTO(git_revwalk, git_revwalk, git_revwalk_free)
DEFINE_AUTO(git_tree, git_tree, git_tree_free)
DEFINE_AUTO(git_tree_entry, git_tree_entry, git_tree_entry_free)

struct repo {
	git_repository *git;
	char *location;
	struct mirror *mirror; /* NULL unless location is a URL */
	struct file_cache *files;
	struct lookup *lookup; /* the last search of uses.c, or NULL */
};

void lookup_free(struct lookup *lookup);

/* Sets libgit2 up, once; it is needed for diffs of plain text too. */
void git_prepare(void);
int repo_find_commit(struct repo *repo, const char *revision, git_commit **out,
		     struct error *error);
int repo_parent(struct repo *repo, const git_commit *commit, unsigned number, git_commit **out,
		struct error *error);
/* Says that a shallow clone lacks the parents of a commit, and returns -ENOENT. */
int repo_fail_shallow(const struct repo *repo, const git_oid *commit, struct error *error);
/* Turns libgit2's code and last message into ours. */
int repo_fail(const struct repo *repo, int git_code, struct error *error);
