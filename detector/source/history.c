/* The commits between two revisions. */
#include <string.h>

#include "base/hash.h"
#include "base/idmap.h"
#include "detector/source/git.h"

static void add_commit(git_commit *commit, bool is_dropped, struct commit_list *list)
{
	const git_signature *author = git_commit_author(commit);
	struct commit *added = LIST_ADD(list);

	git_oid_tostr(added->hash, sizeof(added->hash), git_commit_id(commit));
	added->subject = xstrdup(git_commit_summary(commit) ?: "");
	added->author = xasprintf("%s <%s>", author->name, author->email);
	added->time = git_commit_time(commit);
	added->is_merge = git_commit_parentcount(commit) > 1;
	added->is_dropped = is_dropped;
}

/* Adds the commits that tip has and other lacks. */
static int walk_complete(struct repo *repo, const git_oid *tip, const git_oid *other,
			 bool is_dropped, struct commit_list *list, struct error *error)
{
	const unsigned order = GIT_SORT_TOPOLOGICAL | GIT_SORT_TIME | GIT_SORT_REVERSE;
	AUTO(git_revwalk) git_revwalk *walk = NULL;
	git_oid id;

	int code = git_revwalk_new(&walk, repo->git);
	code = code ?: git_revwalk_sorting(walk, order);
	code = code ?: git_revwalk_push(walk, tip);
	code = code ?: git_revwalk_hide(walk, other);
	while (!code && !(code = git_revwalk_next(&id, walk))) {
		AUTO(git_commit) git_commit *commit = NULL;

		code = git_commit_lookup(&commit, repo->git, &id);
		if (!code)
			add_commit(commit, is_dropped, list);
	}
	return code == GIT_ITEROVER ? 0 : repo_fail(repo, code, error);
}

struct visit {
	git_oid id;
	unsigned next_parent;
};

struct search {
	LIST(struct visit) path;
	struct idmap seen;
};

static void search_clear(struct search *search)
{
	free(search->path.items);
	idmap_clear(&search->seen);
}

static void visit_once(struct search *search, const git_oid *id)
{
	uint32_t next = (uint32_t)search->seen.count;

	if (idmap_add(&search->seen, hash_bytes(id, sizeof(*id), 0), next) == next)
		LIST_ADD(&search->path)->id = *id;
}

/* Visits the unseen ancestors of tip, parents first. Without a list, only marks them as seen. */
static int search_from(struct repo *repo, struct search *search, const git_oid *tip,
		       bool is_dropped, struct commit_list *list, struct error *error)
{
	for (visit_once(search, tip); search->path.count;) {
		struct visit *visit = &search->path.items[search->path.count - 1];
		AUTO(git_commit) git_commit *commit = NULL;
		int code = git_commit_lookup(&commit, repo->git, &visit->id);

		if (code == GIT_ENOTFOUND && list && search->path.count > 1)
			return repo_fail_shallow(repo, &visit[-1].id, error);
		if (code && (code != GIT_ENOTFOUND || list))
			return repo_fail(repo, code, error);
		if (commit && visit->next_parent < git_commit_parentcount(commit)) {
			visit_once(search, git_commit_parent_id(commit, visit->next_parent++));
			continue;
		}
		if (list)
			add_commit(commit, is_dropped, list);
		search->path.count--;
	}
	return 0;
}

/* libgit2's walk fails at the edge of a shallow clone even if the range lies well inside it. */
static int walk_shallow(struct repo *repo, const git_oid *tip, const git_oid *other,
			bool is_dropped, struct commit_list *list, struct error *error)
{
	AUTO_CLEAR(search) struct search search = {};
	int err = search_from(repo, &search, other, is_dropped, NULL, error);

	return err ?: search_from(repo, &search, tip, is_dropped, list, error);
}

int repo_commits(struct repo *repo, const char *old, const char *new, struct commit_list *out,
		 struct error *error)
{
	AUTO_CLEAR(commit_list) struct commit_list list = {};
	AUTO(git_commit) git_commit *from = NULL;
	AUTO(git_commit) git_commit *to = NULL;

	int err = repo_find_commit(repo, old, &from, error);
	err = err ?: repo_find_commit(repo, new, &to, error);
	if (err)
		return err;

	__auto_type walk = git_repository_is_shallow(repo->git) == 1 ? walk_shallow : walk_complete;
	err = walk(repo, git_commit_id(from), git_commit_id(to), true, &list, error);
	err = err ?: walk(repo, git_commit_id(to), git_commit_id(from), false, &list, error);
	if (err)
		return err;
	*out = list;
	list = (struct commit_list){};
	return 0;
}

bool repo_parent_hash(struct repo *repo, const char *hash, unsigned number,
		      char parent[COMMIT_TEXT_SIZE])
{
	AUTO(git_commit) git_commit *commit = NULL;

	if (repo_find_commit(repo, hash, &commit, NULL) || number >= git_commit_parentcount(commit))
		return false;
	git_oid_tostr(parent, COMMIT_TEXT_SIZE, git_commit_parent_id(commit, number));
	return true;
}

int repo_describe(struct repo *repo, const char *revision, struct commit_list *list,
		  struct error *error)
{
	AUTO(git_commit) git_commit *commit = NULL;
	int err = repo_find_commit(repo, revision, &commit, error);

	if (!err)
		add_commit(commit, false, list);
	return err;
}

void commit_list_clear(struct commit_list *list)
{
	LIST_EACH(commit, list) {
		free(commit->subject);
		free(commit->author);
	}
	free(list->items);
	*list = (struct commit_list){};
}
