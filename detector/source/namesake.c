#include "detector/source/namesake.h"

#include <string.h>

#include "base/text.h"
#include "detector/source/git.h"
#include "detector/source/join.h"
#include "profile/names.h"
#include "profile/script_names.h"
#include "schema/wire.h"

#define SOURCE_FOLDER "/src/"

/* A folder is the first `length` bytes of a path. The caller frees the result. */
static git_tree_entry *find_file(const git_tree *tree, const char *path, size_t length,
				 const char *name)
{
	AUTO_FREE char *whole = xasprintf("%.*s%s", (int)length, path, name);
	git_tree_entry *entry = NULL;

	return git_tree_entry_bypath(&entry, tree, whole) ? NULL : entry;
}

static bool has_file(const git_tree *tree, const char *path, size_t length, const char *name)
{
	AUTO(git_tree_entry) git_tree_entry *entry = find_file(tree, path, length, name);

	return entry;
}

/* Whether a project starts in the folder, or has its sources there. */
static bool is_project(const git_tree *tree, const char *path, size_t length)
{
	size_t size = strlen(SOURCE_FOLDER);

	if (length > size && text_starts_with(path + length - size, SOURCE_FOLDER))
		length -= size - 1;
	for (const char *const *mark = script_python_marks; *mark; mark++)
		if (has_file(tree, path, length, *mark))
			return true;
	return has_file(tree, path, length, "package.json");
}

static bool may_define(struct repo *repo, const git_tree_entry *file, const char *name)
{
	const char *dot = strrchr(name, '.'), *word = dot ? dot + 1 : name;
	AUTO(git_blob) git_blob *blob = NULL;

	if (!strcmp(name, FRAME_ANONYMOUS))
		return true;
	return !git_blob_lookup(&blob, repo->git, git_tree_entry_id(file)) &&
	       memmem(git_blob_rawcontent(blob), git_blob_rawsize(blob), word, strlen(word));
}

bool namesake_fits_better(struct repo *repo, const char *commit, const struct function *sampled,
			  const char *path)
{
	if (!name_is_of_runtime(sampled->module))
		return false;

	const char *end = join_script_end(sampled, path);
	AUTO_FREE char *whole = xasprintf("/%s", path);
	AUTO(git_commit) git_commit *found = NULL;
	AUTO(git_tree) git_tree *tree = NULL;
	size_t length = (size_t)(end - path);

	if (!length || text_ends_with(sampled->file, whole) ||
	    repo_find_commit(repo, commit, &found, NULL) || git_commit_tree(&tree, found) ||
	    is_project(tree, path, length))
		return false;
	for (size_t above = 0; above < length; above += strcspn(path + above, "/") + 1) {
		AUTO(git_tree_entry) git_tree_entry *other = find_file(tree, path, above, end);

		if (other && may_define(repo, other, sampled->name))
			return true;
	}
	return false;
}
