#include "detector/blame/sources.h"

#include <string.h>

#include "detector/source/join.h"
#include "detector/source/namesake.h"

struct open_repo {
	char *location;
	struct repo *repo;
	struct error error; /* if it is NULL */
};

static struct open_repo *open_repo(struct sources *sources, const char *location)
{
	LIST_EACH(known, &sources->repos)
		if (!strcmp((*known)->location, location))
			return *known;

	struct open_repo *opened = *LIST_ADD(&sources->repos) = xcalloc(1, sizeof(*opened));
	opened->location = xstrdup(location);
	repo_open(location, sources->cache_dir, &opened->repo, &opened->error);
	return opened;
}

static void range_empty(struct source_range *range)
{
	for (size_t i = 0; range->commit_changes && i < range->commits.count; i++)
		change_set_clear(&range->commit_changes[i]);
	free(MOVE(range->commit_changes));
	touches_clear(&range->touches);
	range->touches = (struct touches){};
	commit_list_clear(&range->commits);
	change_set_clear(&range->changes);
	range->commits = (struct commit_list){};
	range->changes = (struct change_set){};
}

static void range_fail(struct source_range *range, const struct error *error)
{
	range_empty(range);
	range->problem = xstrdup(error->text);
}

static void range_read(struct sources *sources, struct source_range *range)
{
	const struct release *unknown = range->new->commit ? range->old : range->new;
	const char *location = range->new->repo ?: range->old->repo;
	struct error error;

	range->is_registered = location && range->old->commit && range->new->commit;
	if (!range->is_registered) {
		range->problem =
			xasprintf("release %s has no %s; register it with `stackshift release add`",
				  unknown->name, unknown->commit ? "repository" : "commit");
		return;
	}

	struct open_repo *opened = open_repo(sources, location);
	range->repo = opened->repo;
	if (!opened->repo)
		range_fail(range, &opened->error);
	else if (changes_between(range->repo, range->old->commit, range->new->commit,
				 &range->changes, &error) ||
		 repo_commits(range->repo, range->old->commit, range->new->commit, &range->commits,
			      &error))
		range_fail(range, &error);
}

struct source_range *sources_range(struct sources *sources, const struct release *old,
				   const struct release *new)
{
	LIST_EACH(known, &sources->ranges)
		if ((*known)->old == old && (*known)->new == new)
			return *known;

	struct source_range *range = *LIST_ADD(&sources->ranges) = xcalloc(1, sizeof(*range));
	range->old = old;
	range->new = new;
	range_read(sources, range);
	return range;
}

void source_range_read_commits(struct source_range *range)
{
	struct error error;
	int err = 0;

	if (range->problem || range->commit_changes)
		return;
	range->commit_changes = xcalloc(range->commits.count, sizeof(*range->commit_changes));
	for (size_t i = 0; !err && i < range->commits.count; i++)
		err = changes_of_commit(range->repo, &range->commits.items[i],
					&range->commit_changes[i], &error);
	if (err)
		range_fail(range, &error);
}

void source_range_read_touches(struct source_range *range)
{
	struct error error;

	if (!range->problem && !range->touches.functions &&
	    touches_find(range->repo, &range->changes, &range->commits, &range->touches, &error))
		range_fail(range, &error);
}

void sources_forget(struct sources *sources)
{
	LIST_EACH(range, &sources->ranges) {
		range_empty(*range);
		free((*range)->problem);
		free(*range);
	}
	sources->ranges.count = 0;
}

void sources_clear(struct sources *sources)
{
	sources_forget(sources);
	LIST_EACH(opened, &sources->repos) {
		if ((*opened)->repo)
			repo_free((*opened)->repo);
		free((*opened)->location);
		free(*opened);
	}
	free(sources->ranges.items);
	free(sources->repos.items);
}

static int score_version(const struct function *function, uint64_t key,
			 const struct function_version *version)
{
	return version->name && join_key(version->name) == key ? join_score(function, version) : 0;
}

const struct function_change *source_range_find(const struct source_range *range,
						const struct change_set *set,
						const struct function *function)
{
	const struct function_change *best = NULL;
	uint64_t key = join_key(function->name);
	int best_score = 0;

	LIST_EACH(change, &set->functions) {
		int score = MAX(score_version(function, key, &change->before),
				score_version(function, key, &change->after));

		if (score > best_score &&
		    !namesake_fits_better(range->repo, range->new->commit, function,
					  function_change_subject(change)->path)) {
			best = change;
			best_score = score;
		}
	}
	return best;
}
