#include "detector/source/tree_diff.h"

#include "detector/source/comparison.h"
#include "detector/source/limits.h"
#include "detector/source/tree_files.h"

static int add_delta(const git_diff_delta *delta, struct tree_files files[2],
		     struct comparison *comparison, struct error *error)
{
	const git_diff_file *old = &delta->old_file, *new = &delta->new_file;
	AUTO(source_file) struct source_file *before = NULL;
	AUTO(source_file) struct source_file *after = NULL;

	if (git_oid_equal(&old->id, &new->id) && !strcmp(old->path, new->path))
		return 0;
	int err = tree_files_read(&files[BEFORE], old, NULL, &before, error);
	err = err ?: tree_files_read(&files[AFTER], new, NULL, &after, error);
	if (err)
		return error_wrap(error, err, "%s", new->path);

	/* If one side cannot be read, the other's functions were not added or removed. */
	if ((old->mode && !before) || (new->mode && !after)) {
		comparison_add_other(comparison, new->path);
		return 0;
	}
	comparison_add_source(comparison,
			      (struct file_version[]){
				      { old->path, MOVE(before), &files[BEFORE].manifests },
				      { new->path, MOVE(after), &files[AFTER].manifests },
			      });
	return 0;
}

/* Only source files are worth reading to see whether they were renamed. */
static int keep_source(const git_diff *diff, const git_diff_delta *delta, const char *pathspec,
		       void *context)
{
	struct comparison *comparison = context;

	if (language_of_path(delta->new_file.path))
		return 0;
	if (!git_oid_equal(&delta->old_file.id, &delta->new_file.id))
		comparison_add_other(comparison, delta->new_file.path);
	return 1;
}

static int list_deltas(struct repo *repo, git_tree *old, git_tree *new, const struct strtab *paths,
		       struct comparison *comparison, git_diff **out, struct error *error)
{
	git_diff_options options = {
		.version = GIT_DIFF_OPTIONS_VERSION,
		.flags = GIT_DIFF_DISABLE_PATHSPEC_MATCH,
		.ignore_submodules = GIT_SUBMODULE_IGNORE_NONE,
		.notify_cb = keep_source,
		.payload = comparison,
	};
	const git_diff_find_options renames = {
		.version = GIT_DIFF_FIND_OPTIONS_VERSION,
		.flags = GIT_DIFF_FIND_RENAMES,
		.rename_limit = LIMIT_RENAME_CANDIDATES,
	};

	if (paths)
		options.pathspec = (git_strarray){ paths->strings.items, paths->strings.count };
	int code = git_diff_tree_to_tree(out, repo->git, old, new, &options);
	code = code ?: git_diff_find_similar(*out, &renames);
	return code ? repo_fail(repo, code, error) : 0;
}

int tree_diff_changes(struct repo *repo, git_tree *old, git_tree *new, const struct strtab *paths,
		      struct change_set *out, struct error *error)
{
	AUTO_CLEAR(comparison) struct comparison comparison = {};
	AUTO(git_diff) git_diff *diff = NULL;
	struct tree_files files[2] = { tree_files_of(repo, old), tree_files_of(repo, new) };
	int err = 0;

	if (!paths || paths->strings.count)
		err = list_deltas(repo, old, new, paths, &comparison, &diff, error);
	for (size_t i = 0; !err && diff && i < git_diff_num_deltas(diff); i++)
		err = add_delta(git_diff_get_delta(diff, i), files, &comparison, error);
	if (!err)
		comparison_finish(&comparison, out);
	for (enum side side = BEFORE; side <= AFTER; side++)
		tree_files_clear(&files[side]);
	return err;
}
