#include "detector/predict/report.h"

static json_t *part_json(const struct part *part)
{
	return json_pack("{sI sI sI sI so so}", "rows", (json_int_t)part->count, "regressions",
			 (json_int_t)part->regressions, "releases", (json_int_t)part->releases,
			 "releases_with_regressions", (json_int_t)part->releases_with_regressions,
			 "first", part->count ? json_time(part->items[0].time) : json_null(),
			 "last",
			 part->count ? json_time(part->items[part->count - 1].time) : json_null());
}

static char *word_shortage(const struct part *parts)
{
	AUTO_CLEAR(buf) struct buf text = {};

	buf_printf(&text,
		   "There are too few regressions to know whether any model works: %zu of %zu rows "
		   "to train on, %zu of %zu to validate and %zu of %zu to test. Each part needs at "
		   "least %d regressions and %d other rows, and the test part's must be in %d "
		   "releases or more; they are in %zu.",
		   parts[TRAIN].regressions, parts[TRAIN].count, parts[VALIDATION].regressions,
		   parts[VALIDATION].count, parts[TEST].regressions, parts[TEST].count,
		   MIN_REGRESSIONS, MIN_REGRESSIONS, MIN_REGRESSED_RELEASES,
		   parts[TEST].releases_with_regressions);
	buf_add_text(&text, " Do not rely on these scores; collect more releases.");
	return buf_take_text(&text);
}

static char *word_verdict(const struct assessment *assessment, const struct model_set *set,
			  const struct model *chosen)
{
	const char *name = model_recipes[chosen->kind].name;
	double size = set->models[MODEL_SIZE].roc_auc;

	if (chosen->standing == STANDING_UNKNOWN)
		return word_shortage(assessment->parts->parts);
	if (chosen->standing == STANDING_CHANCE)
		return xstrdup(
			"No model beats `size`, and none is shown to do better than chance in "
			"both the validation and the test part. This data does not support a "
			"model.");
	if (chosen->standing == STANDING_BETTER)
		return xasprintf("`%s` beats `size`, the count of changed lines: ROC AUC %.2f "
				 "against %.2f on the test part.",
				 name, chosen->roc_auc, size);
	if (chosen->kind == MODEL_SIZE)
		return xasprintf(
			"No model beats `size`: counting changed lines gives ROC AUC %.2f on "
			"the test part, and no other is clearly above that. Predictions "
			"will only count lines.",
			size);
	return xasprintf(
		"No model beats `size` clearly. `%s` does better than chance, with ROC AUC "
		"%.2f on the test part, but its lead over counting changed lines (%.2f) "
		"may be luck.",
		name, chosen->roc_auc, size);
}

json_t *report_new(const struct assessment *assessment, const struct model_set *set)
{
	const struct model *chosen = model_set_choose(set, true);
	AUTO_FREE char *summary = word_verdict(assessment, set, chosen);
	json_t *parts = json_object(), *omitted = json_object();

	for (enum part_name name = TRAIN; name < PART_COUNT; name++)
		json_object_set_new(parts, part_name(name),
				    part_json(&assessment->parts->parts[name]));
	for (enum omission omission = 0; omission < OMISSION_COUNT; omission++)
		json_object_set_new(omitted, omission_name(omission),
				    json_integer((json_int_t)assessment->parts->omitted[omission]));
	return json_pack("{sO si ss ss ss so so}", "models", assessment->models, "version",
			 TRAINING_REPORT_VERSION, "verdict", standing_name(chosen->standing),
			 "summary", summary, "chosen", model_recipes[chosen->kind].name, "parts",
			 parts, "left_out", omitted);
}
