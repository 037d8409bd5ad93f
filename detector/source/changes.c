#include "detector/source/changes.h"

#include <string.h>

#include "base/hash.h"
#include "detector/source/tree_diff.h"
#include "detector/source/work_tree.h"

static int tree_of(struct repo *repo, const git_commit *commit, git_tree **out, struct error *error)
{
	int code = git_commit_tree(out, commit);

	return code ? repo_fail(repo, code, error) : 0;
}

static int tree_of_revision(struct repo *repo, const char *revision, git_tree **out,
			    struct error *error)
{
	AUTO(git_commit) git_commit *commit = NULL;
	int err = repo_find_commit(repo, revision, &commit, error);

	return err ?: tree_of(repo, commit, out, error);
}

int changes_between(struct repo *repo, const char *old, const char *new, struct change_set *out,
		    struct error *error)
{
	AUTO(git_tree) git_tree *before = NULL;
	AUTO(git_tree) git_tree *after = NULL;

	int err = tree_of_revision(repo, old, &before, error);
	err = err ?: tree_of_revision(repo, new, &after, error);
	return err ?: tree_diff_changes(repo, before, after, NULL, out, error);
}

int changes_to_work_tree(struct repo *repo, const char *old, struct change_set *out,
			 struct error *error)
{
	AUTO(git_tree) git_tree *before = NULL;
	AUTO(git_tree) git_tree *after = NULL;

	int err = tree_of_revision(repo, old, &before, error);
	err = err ?: work_tree_snapshot(repo, before, &after, error);
	return err ?: tree_diff_changes(repo, before, after, NULL, out, error);
}

/* A commit's tree, and those that its own work is measured against. */
struct lineage {
	struct repo *repo;
	git_tree *tree;
	LIST(git_tree *) parents;
	bool is_dropped;
};

static void lineage_clear(struct lineage *lineage)
{
	git_tree_free(lineage->tree);
	LIST_EACH(parent, &lineage->parents)
		git_tree_free(*parent);
	free(lineage->parents.items);
}

static int read_lineage(const git_commit *commit, struct lineage *lineage, struct error *error)
{
	int err = tree_of(lineage->repo, commit, &lineage->tree, error);

	for (unsigned i = 0; !err && i < git_commit_parentcount(commit); i++) {
		AUTO(git_commit) git_commit *parent = NULL;

		err = repo_parent(lineage->repo, commit, i, &parent, error);
		err = err ?: tree_of(lineage->repo, parent, LIST_ADD(&lineage->parents), error);
	}
	return err;
}

static int compare_with(const struct lineage *lineage, git_tree *parent, const struct strtab *paths,
			struct change_set *out, struct error *error)
{
	if (lineage->is_dropped)
		return tree_diff_changes(lineage->repo, lineage->tree, parent, paths, out, error);
	return tree_diff_changes(lineage->repo, parent, lineage->tree, paths, out, error);
}

static bool holds(const git_tree *tree, const git_diff_file *file)
{
	AUTO(git_tree_entry) git_tree_entry *entry = NULL;

	if (git_tree_entry_bypath(&entry, tree, file->path))
		return !file->mode;
	return git_oid_equal(git_tree_entry_id(entry), &file->id);
}

/* The files that the merge did not simply take from one of its parents. */
static int find_reworked_paths(const struct lineage *merge, struct strtab *paths,
			       struct error *error)
{
	const git_diff_options options = { .version = GIT_DIFF_OPTIONS_VERSION,
					   .ignore_submodules = GIT_SUBMODULE_IGNORE_NONE };
	AUTO(git_diff) git_diff *diff = NULL;
	int code = git_diff_tree_to_tree(&diff, merge->repo->git, merge->parents.items[0],
					 merge->tree, &options);

	if (code)
		return repo_fail(merge->repo, code, error);
	for (size_t i = 0; i < git_diff_num_deltas(diff); i++) {
		const git_diff_file *file = &git_diff_get_delta(diff, i)->new_file;
		bool is_taken = false;

		LIST_EACH(parent, &merge->parents)
			is_taken = is_taken || holds(*parent, file);
		if (!is_taken)
			strtab_add(paths, file->path);
	}
	return 0;
}

/* Tells the merge's own version of a function from all others, or else the one that it lacks. */
static uint64_t identity(const struct function_change *change, bool is_dropped)
{
	const struct function_version *merged = is_dropped ? &change->before : &change->after;

	if (merged->name)
		return hash_text(merged->name, hash_text(merged->path, merged->first_line));
	return hash_text(function_change_subject(change)->name, 0);
}

static void keep_common(struct change_set *set, const struct change_set *other, bool is_dropped)
{
	AUTO_CLEAR(idmap) struct idmap others = {};
	size_t kept = 0;

	LIST_EACH(change, &other->functions)
		idmap_add(&others, identity(change, is_dropped), 0);
	LIST_EACH(change, &other->outside)
		idmap_add(&others, hash_text(change->path, UINT64_MAX), 0);
	LIST_EACH(change, &set->functions)
		if (idmap_get(&others, identity(change, is_dropped)) != IDMAP_NONE)
			set->functions.items[kept++] = *change;
	set->functions.count = kept;
	kept = 0;
	LIST_EACH(change, &set->outside)
		if (idmap_get(&others, hash_text(change->path, UINT64_MAX)) != IDMAP_NONE)
			set->outside.items[kept++] = *change;
	set->outside.count = kept;
}

static int changes_of_merge(const struct lineage *merge, struct change_set *out,
			    struct error *error)
{
	AUTO_CLEAR(change_set) struct change_set set = {};
	AUTO_CLEAR(strtab) struct strtab paths = {};

	int err = find_reworked_paths(merge, &paths, error);
	err = err ?: compare_with(merge, merge->parents.items[0], &paths, &set, error);
	for (size_t i = 1; !err && i < merge->parents.count; i++) {
		AUTO_CLEAR(change_set) struct change_set other = {};

		err = compare_with(merge, merge->parents.items[i], &paths, &other, error);
		keep_common(&set, &other, merge->is_dropped);
	}
	if (err)
		return err;
	*out = set;
	set = (struct change_set){};
	return 0;
}

int changes_of_commit(struct repo *repo, const struct commit *commit, struct change_set *out,
		      struct error *error)
{
	AUTO_CLEAR(lineage) struct lineage lineage = { repo, .is_dropped = commit->is_dropped };
	AUTO(git_commit) git_commit *object = NULL;

	int err = repo_find_commit(repo, commit->hash, &object, error);
	err = err ?: read_lineage(object, &lineage, error);
	if (err)
		return err;
	if (lineage.parents.count > 1)
		return changes_of_merge(&lineage, out, error);
	return compare_with(&lineage, lineage.parents.count ? lineage.parents.items[0] : NULL, NULL,
			    out, error);
}
