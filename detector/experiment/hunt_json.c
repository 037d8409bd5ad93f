#include <math.h>

#include "detector/experiment/hunt.h"

static json_t *commit_to_json(const struct range *range, size_t commit)
{
	const struct bisection_commit *known = &range->search.commits[commit];
	json_t *json = summary_of_commit(&range->list.items[commit]);

	json_object_update_new(json, json_pack("{sI sI so}", "slow_runs", (json_int_t)known->slow,
					       "fast_runs", (json_int_t)known->fast, "skipped",
					       json_text(range->notes[commit].skip_reason)));
	return json;
}

static json_t *steps_to_json(const struct range *range)
{
	json_t *steps = json_array();

	for (size_t i = 0; i < range->list.count; i++) {
		const struct bisection_commit *known = &range->search.commits[i];

		if (known->slow || known->fast || known->is_skipped)
			json_array_append_new(steps, commit_to_json(range, i));
	}
	return steps;
}

static json_t *candidates_to_json(const struct hunt *hunt)
{
	json_t *candidates = json_array();

	LIST_EACH(culprit, &hunt->culprits) {
		json_t *json = commit_to_json(&hunt->range, culprit->commit);

		json_object_set_new(json, "probability", json_measure(culprit->probability));
		json_array_append_new(candidates, json);
	}
	return candidates;
}

/* Relative changes where there are any, since the machine's speed may have changed in between. */
static double part_explained(const struct hunt *hunt)
{
	const json_t *whole = json_array_get(json_object_get(hunt->ends, "metrics"),
					     (size_t)hunt->metric);
	const json_t *part = json_array_get(json_object_get(hunt->comparison, "metrics"),
					    (size_t)hunt->metric);
	double ratio = log1p(json_get_measure(part, "change")) /
		       log1p(json_get_measure(whole, "change"));

	return isfinite(ratio) ? ratio :
				 json_get_measure(part, "delta") / json_get_measure(whole, "delta");
}

/* Beside the good commit, a branch that forked before it can hide a slowdown of its own. */
static void warn_of_old_branch(json_t *result, const struct range *range, size_t merge)
{
	char first[COMMIT_TEXT_SIZE], other[COMMIT_TEXT_SIZE];
	const char *hash = range->list.items[merge].hash;

	if (!repo_parent_hash(range->repo, hash, 0, first))
		return;
	for (unsigned n = 1; repo_parent_hash(range->repo, hash, n, other); n++) {
		size_t tip = range_find(range, other);

		if (tip != NO_COMMIT && !range->notes[tip].has_good)
			summary_warn(
				result,
				"It merges a branch that forked before the good commit, so the cause may be there: "
				"bisect with --good $(git merge-base %.10s %.10s) --bad %.10s.",
				first, other, other);
	}
}

json_t *hunt_to_json(const struct hunt *hunt)
{
	static const char *const verdicts[] = { "found", "ambiguous", "unconfirmed",
						"no_difference", "inconclusive" };
	const struct range *range = &hunt->range;

	json_t *result = json_pack(
		"{si ss so so so sI sb so so so sO sO?}", "version", SUMMARY_VERSION, "verdict",
		verdicts[hunt->verdict], "culprit",
		hunt->verdict == HUNT_FOUND ?
			summary_of_commit(&range->list.items[hunt->culprits.items->commit]) :
			json_null(),
		"metric",
		json_text(hunt->metric < 0 ? NULL : hunt->lab->metrics.items[hunt->metric].name),
		"explained", json_measure(part_explained(hunt)), "commits",
		(json_int_t)range->list.count, "resumed", hunt->was_resumed, "candidates",
		candidates_to_json(hunt), "steps", steps_to_json(range), "finding", json_null(),
		"ends", hunt->ends, "comparison", hunt->comparison);

	json_object_set_new(result, "warnings", json_array());
	if (hunt->verdict == HUNT_FOUND)
		warn_of_old_branch(result, range, hunt->culprits.items->commit);
	return result;
}
