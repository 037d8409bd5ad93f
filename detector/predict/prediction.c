#include "detector/predict/prediction.h"

#include <math.h>

#include "detector/predict/counterfactual.h"
#include "detector/predict/limits.h"

/* The flagged functions share the search, but each gets at least this part of it. */
#define MAX_SHARERS 16

struct scored {
	const struct function_change *change;
	float risk;
	bool is_flagged;
};

static int compare_scored(const void *left, const void *right)
{
	const struct scored *a = left, *b = right;

	return COMPARE(b->is_flagged, a->is_flagged) ?:
		       COMPARE(b->risk, a->risk)     ?:
						       COMPARE(a->change, b->change);
}

static json_t *amendment_json(const struct amendment *amendment)
{
	const struct addition *addition = amendment->addition;
	json_t *lines = json_array();
	uint32_t last = 0;

	LIST_EACH(site, &addition->sites) {
		if (site->line != last)
			json_array_append_new(lines, json_integer(site->line));
		last = site->line;
	}
	return json_pack("{ss ss so so sb so}", "action",
			 amendment->replacement ? "replace" : "remove", "kind",
			 addition->is_import ? "import" : "call", "name", json_text(addition->name),
			 "replacement", json_text(amendment->replacement), "in_loop",
			 addition->is_in_loop, "lines", lines);
}

static json_t *counterfactual_json(const struct judge *judge, const struct function_change *change,
				   size_t flagged)
{
	AUTO_CLEAR(counterfactual)
	struct counterfactual found = counterfactual_find(
		judge, change, LIMIT_COUNTERFACTUAL_BYTES / MIN(MAX(flagged, 1), MAX_SHARERS));
	json_t *edits = json_array();

	LIST_EACH(amendment, &found.amendments)
		json_array_append_new(edits, amendment_json(amendment));
	return json_pack("{so so sb}", "edits", edits, "risk",
			 json_measure(found.amendments.count ? found.risk : NAN), "exhaustive",
			 found.is_proven);
}

static json_t *function_json(const struct judge *judge, const struct scored *scored, size_t flagged)
{
	const struct function_change *change = scored->change;
	const struct function_version *subject = function_change_subject(change);
	bool is_explained = scored->is_flagged && model_recipes[judge->model->kind].reads_words;

	return json_pack(
		"{so so si sf sb si si so so}", "function", json_text(subject->name), "path",
		json_text(subject->path), "line", subject->first_line, "risk", scored->risk,
		"flagged", scored->is_flagged, "lines_added", change->lines_added, "lines_removed",
		change->lines_removed, "gcpu_before",
		json_measure(judge->production ? production_gcpu(judge->production, change) : NAN),
		"counterfactual",
		is_explained ? counterfactual_json(judge, change, flagged) : json_null());
}

static json_t *known(float value)
{
	return json_measure(value < 0 ? NAN : value);
}

/* Its precision and recall were measured at its own threshold, and say nothing of a filter's. */
static json_t *model_json(const struct model *model, bool is_filter)
{
	return json_pack("{ss ss so so so sf}", "name", model_recipes[model->kind].name, "verdict",
			 standing_name(model->standing), "roc_auc", known(model->roc_auc),
			 "precision", known(is_filter ? -1 : model->precision), "recall",
			 known(is_filter ? -1 : model->recall), "highest_recall",
			 model_highest_recall(model));
}

static const char *verdict_of(const struct judge *judge, const struct change_set *changes,
			      size_t flagged)
{
	if (changes->functions.count && judge->model->standing < STANDING_NO_BETTER)
		return "inconclusive";
	if (flagged)
		return "flagged";
	/* A filter's "passed" skips the tests, so it must not cover what was never looked at. */
	return judge->recall && changes->outside.count ? "inconclusive" : "passed";
}

json_t *prediction_new(const struct judge *judge, const struct change_set *changes)
{
	size_t count = changes->functions.count, flagged = 0;
	AUTO_FREE struct scored *scored = xcalloc(count, sizeof(*scored));
	json_t *functions = json_array(), *unjudged = json_array();

	for (size_t i = 0; i < count; i++) {
		scored[i].change = &changes->functions.items[i];
		scored[i].risk = judge_risk(judge, scored[i].change);
		scored[i].is_flagged = scored[i].change->after.name &&
				       judge_flags(judge, scored[i].risk);
		flagged += scored[i].is_flagged;
	}
	mem_sort(scored, count, sizeof(*scored), compare_scored);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(functions, function_json(judge, &scored[i], flagged));
	LIST_EACH(change, &changes->outside)
		json_array_append_new(unjudged, json_text(change->path));
	return json_pack("{so si ss sI sf so so so}", "functions", functions, "version",
			 PREDICTION_VERSION, "verdict", verdict_of(judge, changes, flagged),
			 "flagged", (json_int_t)flagged, "threshold", judge->threshold, "model",
			 model_json(judge->model, judge->recall), "target_recall",
			 json_measure(judge->recall ?: NAN), "unjudged_paths", unjudged);
}
