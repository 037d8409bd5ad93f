#include "cli/experiment_text.h"

#define SHOWN_CANDIDATES 20
/* If a culprit explains less than this, something else is at work too. */
#define MOSTLY_EXPLAINED 0.6

static void add_commits(json_t *outline, const json_t *result, const char *key, size_t most)
{
	json_t *table = outline_add_table(outline, (const char *const[]){ "Commit", ">Slow runs",
									  "Subject", NULL });
	size_t count = 0;

	EACH_ROW(commit, result, key)
	{
		double slow = json_get_measure(commit, "slow_runs"),
		       all = slow + json_get_measure(commit, "fast_runs");

		if (count++ >= most)
			continue;
		outline_add_cell(table, "%.10s", json_get_text(commit, "commit"));
		if (json_get_text(commit, "skipped") || !all)
			outline_add_cell(table, "%s",
					 json_get_text(commit, "skipped") ? "skipped" : "-");
		else
			outline_add_cell(table, "%.0f of %.0f", slow, all);
		outline_add_cell(table, "%.100s", json_get_text(commit, "subject"));
	}
	if (count > most)
		outline_add(outline, "paragraph", "The JSON report lists %zu more.", count - most);
}

static void add_culprit(json_t *outline, const json_t *result)
{
	const json_t *culprit = json_object_get(result, "culprit");
	double explained = json_get_measure(result, "explained");

	outline_add(outline, "title", "found: %.10s %.200s", json_get_text(culprit, "commit"),
		    json_get_text(culprit, "subject"));
	outline_add(outline, "paragraph", "Commit %s by %s", json_get_text(culprit, "commit"),
		    json_get_text(culprit, "author"));
	outline_add(outline, "paragraph",
		    "It explains about %.0f%% of the change in %s over the %.0f commits.%s",
		    100 * MIN(explained, 1), json_get_text(result, "metric"),
		    json_get_measure(result, "commits"),
		    explained < MOSTLY_EXPLAINED ? " Bisect before and after it for the rest." :
						   "");
	if (json_get_text(result, "finding"))
		outline_add(outline, "paragraph", "It is recorded on finding %s.",
			    json_get_text(result, "finding"));
}

static void add_doubt(json_t *outline, const json_t *result)
{
	size_t count = json_array_size(json_object_get(result, "candidates"));

	if (json_has_text(result, "verdict", "ambiguous"))
		outline_add(outline, "title",
			    "ambiguous: it is one of %zu commits that could not be told apart",
			    count);
	else if (json_has_text(result, "verdict", "unconfirmed"))
		outline_add(outline, "title",
			    "unconfirmed: no commit was shown to be worse than its parent");
	else if (json_has_text(result, "verdict", "no_difference"))
		outline_add(
			outline, "title",
			"no difference: the bad commit is within the tolerance of the good one");
	else
		outline_add(
			outline, "title",
			"inconclusive: the bad commit was not shown to be worse than the good one");
	if (count)
		add_commits(outline, result, "candidates", SHOWN_CANDIDATES);
}

json_t *outline_bisection(const json_t *result)
{
	const json_t *comparison = json_object_get(result, "comparison");
	json_t *outline = json_array();

	(json_has_text(result, "verdict", "found") ? add_culprit : add_doubt)(outline, result);
	outline_add_warnings(outline, result);
	if (json_is_object(comparison)) {
		outline_add(outline, "heading", "Before and after");
		outline_add_comparison(outline, comparison);
	}
	if (json_array_size(json_object_get(result, "steps"))) {
		outline_add(outline, "heading", "Commits tried, oldest first");
		add_commits(outline, result, "steps", SIZE_MAX);
	}
	outline_add(outline, "heading", "The good commit and the bad one");
	outline_add_comparison(outline, json_object_get(result, "ends"));
	return outline;
}
