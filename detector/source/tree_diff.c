#include "detector/source/tree_diff.h"

#include <sys/stat.h>

#include "base/text.h"
#include "detector/source/comparison.h"
#include "detector/source/limits.h"

/* go.mod and Cargo.toml files of one tree, each read once. */
struct tree_manifests {
	struct manifests base;
	struct repo *repo;
	git_tree *tree;
	struct strtab paths;
	LIST(char *) texts; /* in the order of paths; NULL for a file that is not there */
};

static void tree_manifests_clear(struct tree_manifests *manifests)
{
	LIST_EACH(text, &manifests->texts)
		free(*text);
	free(manifests->texts.items);
	strtab_clear(&manifests->paths);
}

/* Leaves *out NULL for a blob that is too large, which is known without inflating it. */
static int read_blob(struct repo *repo, const git_oid *id, git_blob **out, struct error *error)
{
	AUTO(git_odb) git_odb *objects = NULL;
	git_object_t type;
	size_t size = 0;

	int code = git_repository_odb(&objects, repo->git);
	code = code ?: git_odb_read_header(&size, &type, objects, id);
	if (!code && size <= LIMIT_SOURCE_FILE_BYTES)
		code = git_blob_lookup(out, repo->git, id);
	return code ? repo_fail(repo, code, error) : 0;
}

static const char *read_manifest(struct manifests *self, const char *folder, const char *name)
{
	struct tree_manifests *manifests = (struct tree_manifests *)self;
	AUTO_FREE char *path = xasprintf("%s%s", folder, name);
	AUTO(git_tree_entry) git_tree_entry *entry = NULL;
	AUTO(git_blob) git_blob *blob = NULL;
	uint32_t number = strtab_add(&manifests->paths, path);

	if (number <= manifests->texts.count)
		return manifests->texts.items[number - 1];
	if (!git_tree_entry_bypath(&entry, manifests->tree, path))
		read_blob(manifests->repo, git_tree_entry_id(entry), &blob, NULL);
	return *LIST_ADD(&manifests->texts) =
		       blob ? text_decode(git_blob_rawcontent(blob), git_blob_rawsize(blob)) : NULL;
}

/* Leaves *out NULL unless the entry is a text file in a known language. */
static int read_source(struct repo *repo, const git_diff_file *entry, struct source_file **out,
		       struct error *error)
{
	const struct language *language = language_of_path(entry->path);
	AUTO(git_blob) git_blob *blob = NULL;

	if (!language || !S_ISREG(entry->mode))
		return 0;
	*out = file_cache_find(repo->files, &entry->id, language);
	if (*out)
		return 0;

	int err = read_blob(repo, &entry->id, &blob, error);
	if (blob)
		*out = file_cache_add(repo->files, &entry->id, language, git_blob_rawcontent(blob),
				      git_blob_rawsize(blob));
	return err;
}

static int add_delta(struct repo *repo, const git_diff_delta *delta,
		     struct tree_manifests manifests[2], struct comparison *comparison,
		     struct error *error)
{
	const git_diff_file *old = &delta->old_file, *new = &delta->new_file;
	AUTO(source_file) struct source_file *before = NULL;
	AUTO(source_file) struct source_file *after = NULL;

	if (git_oid_equal(&old->id, &new->id) && !strcmp(old->path, new->path))
		return 0;
	int err = read_source(repo, old, &before, error) ?: read_source(repo, new, &after, error);
	if (err)
		return error_wrap(error, err, "%s", new->path);

	/* If one side cannot be read, the other's functions were not added or removed. */
	if ((old->mode && !before) || (new->mode && !after)) {
		comparison_add_other(comparison, new->path);
		return 0;
	}
	comparison_add_source(comparison,
			      (struct file_version[]){
				      { old->path, MOVE(before), &manifests[BEFORE].base },
				      { new->path, MOVE(after), &manifests[AFTER].base },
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
	struct tree_manifests manifests[2] = {
		{ { read_manifest }, repo, old },
		{ { read_manifest }, repo, new },
	};
	int err = 0;

	if (!paths || paths->strings.count)
		err = list_deltas(repo, old, new, paths, &comparison, &diff, error);
	for (size_t i = 0; !err && diff && i < git_diff_num_deltas(diff); i++)
		err = add_delta(repo, git_diff_get_delta(diff, i), manifests, &comparison, error);
	if (!err)
		comparison_finish(&comparison, out);
	for (enum side side = BEFORE; side <= AFTER; side++)
		tree_manifests_clear(&manifests[side]);
	return err;
}
