#include "detector/source/namesake.h"

#include <string.h>

#include "base/text.h"
#include "detector/source/git.h"
#include "profile/names.h"

static bool has_file(const git_tree *tree, const char *folder, size_t length, const char *name)
{
	AUTO_FREE char *path = xasprintf("%.*s%s", (int)length, folder, name);
	AUTO(git_tree_entry) git_tree_entry *entry = NULL;

	return !git_tree_entry_bypath(&entry, tree, path);
}

/* Whether one of the folders above the first `length` bytes of the path holds the name. */
static bool has_file_above(const git_tree *tree, const char *path, size_t length, const char *name)
{
	for (size_t at = 0; at < length; at += strcspn(path + at, "/") + 1)
		if (has_file(tree, path, at, name))
			return true;
	return false;
}

bool namesake_fits_better(struct repo *repo, const char *commit, const struct function *sampled,
			  const char *path)
{
	AUTO_FREE char *end = xasprintf("/%s", sampled->variant), *whole = xasprintf("/%s", path);
	AUTO(git_commit) git_commit *found = NULL;
	AUTO(git_tree) git_tree *tree = NULL;

	if (!name_is_of_runtime(sampled->module) || !text_ends_with(path, end) ||
	    text_ends_with(sampled->file, whole) || repo_find_commit(repo, commit, &found, NULL) ||
	    git_commit_tree(&tree, found))
		return false;

	size_t length = strlen(path) - strlen(sampled->variant);
	return !has_file(tree, path, length, "package.json") &&
	       !has_file(tree, path, length, "pyproject.toml") &&
	       has_file_above(tree, path, length, sampled->variant);
}
