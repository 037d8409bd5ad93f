#include "detector/source/work_tree.h"

#include <git2/sys/mempack.h>
#include <sys/stat.h>

#include "detector/source/limits.h"
#include "detector/source/parse/language.h"

/* Above that of loose and packed objects, so that every write goes to memory. */
#define MEMORY_PRIORITY 1000

DEFINE_AUTO(git_index, git_index, git_index_free)

static int write_to_memory(git_repository *git)
{
	AUTO(git_odb) git_odb *objects = NULL;
	git_odb_backend *memory = NULL;

	int code = git_repository_odb(&objects, git);
	code = code ?: git_mempack_new(&memory);
	return code ?: git_odb_add_backend(objects, memory, MEMORY_PRIORITY);
}

/* Asks the disk, since the index may list a file that is gone or lack one that is there. */
static int update_entry(git_repository *git, git_index *index, const git_diff_delta *delta)
{
	git_index_entry entry = { .mode = GIT_FILEMODE_BLOB, .path = delta->new_file.path };
	AUTO_FREE char *path = xasprintf("%s%s", git_repository_workdir(git), entry.path);
	struct stat status;

	if (lstat(path, &status) || S_ISDIR(status.st_mode))
		return git_index_get_bypath(index, entry.path, 0) ?
			       git_index_remove(index, entry.path, 0) :
			       0;
	if (!S_ISREG(status.st_mode) || status.st_size > LIMIT_SOURCE_FILE_BYTES ||
	    (delta->status == GIT_DELTA_UNTRACKED && !language_of_path(entry.path)))
		return 0;
	return git_blob_create_from_workdir(&entry.id, git, entry.path) ?:
		       git_index_add(index, &entry);
}

int work_tree_snapshot(struct repo *repo, git_tree *base, git_tree **out, struct error *error)
{
	const git_diff_options options = {
		.version = GIT_DIFF_OPTIONS_VERSION,
		.flags = GIT_DIFF_INCLUDE_UNTRACKED | GIT_DIFF_RECURSE_UNTRACKED_DIRS |
			 GIT_DIFF_IGNORE_SUBMODULES,
	};
	AUTO(git_diff) git_diff *diff = NULL;
	AUTO(git_index) git_index *index = NULL;
	git_oid id;

	if (git_repository_is_bare(repo->git))
		return error_set(error, -EINVAL, "%s has no work tree; give two revisions",
				 repo->location);

	int code = write_to_memory(repo->git);
	code = code ?: git_diff_tree_to_workdir_with_index(&diff, repo->git, base, &options);
	code = code ?: git_index_new(&index);
	code = code ?: git_index_read_tree(index, base);
	for (size_t i = 0; !code && i < git_diff_num_deltas(diff); i++)
		code = update_entry(repo->git, index, git_diff_get_delta(diff, i));
	code = code ?: git_index_write_tree_to(&id, index, repo->git);
	code = code ?: git_tree_lookup(out, repo->git, &id);
	return code ? repo_fail(repo, code, error) : 0;
}
