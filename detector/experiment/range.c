#include "detector/experiment/range.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "schema/limits.h"

/* A commit may have these whatever the budget: enough to be sure of it though two runs lie. */
#define LEAST_PAIRS 16

static void keep_added(struct range *range)
{
	size_t kept = 0;

	LIST_EACH(commit, &range->list) {
		if (commit->is_dropped) {
			free(commit->subject);
			free(commit->author);
			range->dropped_count++;
		} else {
			idmap_add(&range->positions, hash_text(commit->hash, 0), (uint32_t)kept);
			range->list.items[kept++] = *commit;
		}
	}
	range->list.count = kept;
}

static void link_parents(struct range *range, size_t child)
{
	char hash[COMMIT_TEXT_SIZE];

	for (unsigned n = 0; repo_parent_hash(range->repo, range->list.items[child].hash, n, hash);
	     n++) {
		size_t parent = range_find(range, hash);

		if (parent != NO_COMMIT)
			bisection_add_parent(&range->search, child, parent);
		range->notes[child].has_good |= parent == NO_COMMIT ?
							!strcmp(hash, range->ends.items[0].hash) :
							range->notes[parent].has_good;
	}
}

int range_read(struct range *range, struct repo *repo, const char *good, const char *bad,
	       struct error *error)
{
	int err = repo_describe(repo, good, &range->ends, error) ?:
			  repo_describe(repo, bad, &range->ends, error);

	range->repo = repo;
	err = err   ?:
		      repo_commits(repo, range->ends.items[0].hash, range->ends.items[1].hash,
				   &range->list, error);
	if (err)
		return err;
	keep_added(range);
	if (!range->list.count)
		return error_set(
			error, -EINVAL, "%s",
			range->dropped_count ?
				"the bad commit is an ancestor of the good one; are they swapped?" :
				"the good and the bad commit are the same");
	if (range->list.count > LIMIT_BISECT_COMMITS)
		return error_set(error, -EFBIG,
				 "the range has %zu commits, and the limit is %u; "
				 "narrow it with `stackshift ab` first",
				 range->list.count, LIMIT_BISECT_COMMITS);
	bisection_init(&range->search, range->list.count);
	range->notes = xcalloc(range->list.count, sizeof(*range->notes));
	for (size_t i = 0; i < range->list.count; i++)
		link_parents(range, i);
	return 0;
}

void range_clear(struct range *range)
{
	for (size_t i = 0; i < range->search.count; i++)
		free(range->notes[i].skip_reason);
	free(range->notes);
	bisection_clear(&range->search);
	commit_list_clear(&range->list);
	commit_list_clear(&range->ends);
	idmap_clear(&range->positions);
	*range = (struct range){};
}

size_t range_find(const struct range *range, const char *hash)
{
	uint32_t position = idmap_get(&range->positions, hash_text(hash, 0));

	return position == IDMAP_NONE ? NO_COMMIT : position;
}

void range_spend(struct range *range, size_t commit, double seconds, double budget_s)
{
	struct bisection_commit *known = &range->search.commits[commit];
	uint32_t pairs = known->slow + known->fast;

	range->notes[commit].seconds += seconds;
	known->is_spent = (range->notes[commit].seconds >= budget_s && pairs >= LEAST_PAIRS) ||
			  pairs >= LIMIT_EXPERIMENT_PAIRS;
}

void range_skip(struct range *range, size_t commit, const char *reason)
{
	free(range->notes[commit].skip_reason);
	range->notes[commit].skip_reason = xstrdup(reason);
	range->search.commits[commit].is_skipped = true;
}

static void forget(struct range *range, size_t commit)
{
	struct bisection_commit *known = &range->search.commits[commit];

	known->slow = known->fast = 0;
	known->is_spent = false;
	range->notes[commit].seconds = 0;
}

void range_distrust(struct range *range, size_t commit)
{
	range->notes[commit].misleads = true;
	range_skip(range, commit, "its branch was slower than the good commit from the start");
}

/* It forked before something made the good end faster, so beside that end it all looks slow. */
static void skip_old_branch(struct range *range, size_t first)
{
	for (size_t i = first; i + 1 < range->list.count; i++)
		if (!range->notes[i].has_good && bisection_has(&range->search, i, first))
			range_distrust(range, i);
}

void range_acquit(struct range *range, size_t commit)
{
	char hash[COMMIT_TEXT_SIZE];

	range->search.commits[commit].is_cleared = true;
	forget(range, commit);
	if (!repo_parent_hash(range->repo, range->list.items[commit].hash, 0, hash))
		return;
	if (range_find(range, hash) != NO_COMMIT)
		forget(range, range_find(range, hash));
	else if (!range->notes[commit].has_good)
		skip_old_branch(range, commit);
}

size_t range_find_revert(const struct range *range, size_t commit)
{
	AUTO_FREE char *subject = xasprintf("Revert \"%s\"", range->list.items[commit].subject);

	for (size_t i = commit + 1; i + 1 < range->list.count; i++)
		if (text_starts_with(range->list.items[i].subject, subject) &&
		    bisection_has(&range->search, i, commit) &&
		    !range->search.commits[i].is_skipped)
			return i;
	return NO_COMMIT;
}

void range_start_after(struct range *range, size_t commit)
{
	for (size_t i = 0; i <= commit; i++) {
		struct bisection_commit *known = &range->search.commits[i];

		known->is_cleared |= bisection_has(&range->search, commit, i);
		if (known->is_cleared && known->slow > known->fast)
			forget(range, i);
	}
}
