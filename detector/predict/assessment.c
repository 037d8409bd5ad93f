#include "detector/predict/assessment.h"

#include <math.h>

/* A curve gets a point whenever either of its shares has moved by this much. */
#define CURVE_STEP 0.005
/* One-sided 5%. The validation part only has to agree with the test part, which sets the bar. */
#define Z_AGREES 1.645

static const char *const metric_names[METRIC_COUNT] = {
	"roc_auc",
	"average_precision",
	"f1",
	"precision",
	"recall",
	"true_positives",
	"false_positives",
	"false_negatives",
	"true_negatives",
	"skipped",
	"skipped_releases",
};

void assessment_clear(struct assessment *assessment)
{
	free(assessment->size);
	json_decref(assessment->models);
}

static float or_unknown(double value)
{
	return isnan(value) ? -1 : (float)value;
}

double assessment_merit(const struct assessment *assessment, const float *validation_scores)
{
	AUTO_CLEAR(lineup)
	struct lineup lineup = lineup_new(&assessment->parts->parts[VALIDATION], validation_scores);

	return or_unknown(metrics_measure(&lineup, 0, NULL).of[METRIC_ROC_AUC]);
}

static json_t *merit_json(double merit)
{
	return json_measure(merit < 0 ? NAN : merit);
}

/* Sets NAME and NAME_interval. */
static void put_with_range(json_t *object, const char *name, json_t *value, struct range range)
{
	AUTO_FREE char *key = xasprintf("%s_interval", name);

	json_object_set_new(object, name, value);
	json_object_set_new(object, key, json_pack("[ff]", range.low, range.high) ?: json_null());
}

static json_t *put_metrics(json_t *object, const struct estimate *estimate, enum metric first,
			   enum metric last)
{
	for (enum metric metric = first; metric <= last; metric++) {
		bool is_count = metric >= METRIC_TRUE_POSITIVES && metric <= METRIC_TRUE_NEGATIVES;
		struct range range = estimate_range(estimate, metric);
		double value = estimate->value.of[metric];

		put_with_range(object, metric_names[metric],
			       is_count ? json_integer((json_int_t)value) : json_measure(value),
			       is_count ? (struct range){ floor(range.low), ceil(range.high) } :
					  range);
	}
	return object;
}

static struct estimate *estimate_at(const struct assessment *assessment, const struct lineup *test,
				    float threshold)
{
	return estimate_new(test, threshold, assessment->seed, assessment->threads);
}

json_t *assessment_of_context(const struct assessment *assessment, unsigned lines, double merit,
			      const float *test_scores)
{
	AUTO_CLEAR(lineup)
	struct lineup test = lineup_new(&assessment->parts->parts[TEST], test_scores);
	AUTO_FREE struct estimate *estimate = estimate_at(assessment, &test, 0);

	return put_metrics(json_pack("{si so}", "context", lines, "validation_roc_auc",
				     merit_json(merit)),
			   estimate, METRIC_ROC_AUC, METRIC_AVERAGE_PRECISION);
}

static json_t *filter_json(const struct assessment *assessment, const struct model *model,
			   const struct lineup *test, double recall)
{
	float threshold = model_threshold_for_recall(model, recall);
	AUTO_FREE struct estimate *estimate = estimate_at(assessment, test, threshold);
	json_t *filter = json_pack("{sf sf sf sI}", "target_recall", recall, "highest_recall",
				   model_highest_recall(model), "threshold", threshold, "missed",
				   (json_int_t)estimate->value.of[METRIC_FALSE_NEGATIVES]);

	put_metrics(filter, estimate, METRIC_RECALL, METRIC_RECALL);
	return put_metrics(filter, estimate, METRIC_SKIPPED, METRIC_SKIPPED_RELEASES);
}

static json_t *other_filters_json(const struct assessment *assessment, const struct model *model,
				  const struct lineup *test)
{
	static const double recalls[] = { 0.8, 0.9, 0.95, 1 };
	json_t *filters = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(recalls); i++)
		json_array_append_new(filters, filter_json(assessment, model, test, recalls[i]));
	return filters;
}

/* [regressions flagged, others flagged] as the threshold falls; every curve follows from them. */
static json_t *curve_json(const struct lineup *lineup, const struct part *part)
{
	const double totals[2] = { (double)(part->count - part->regressions),
				   (double)part->regressions };
	json_int_t flagged[2] = {}, drawn[2] = {};
	json_t *points = json_pack("[[ii]]", 0, 0);

	for (size_t i = 0; i < lineup->count; i++) {
		bool is_last = i + 1 == lineup->count, has_moved = false;

		flagged[lineup->rows[i].is_regression]++;
		for (size_t label = 0; label < 2; label++)
			has_moved |= (double)(flagged[label] - drawn[label]) >=
				     CURVE_STEP * totals[label] + 0.5;
		if (!is_last && (!has_moved || lineup->rows[i + 1].score == lineup->rows[i].score))
			continue;
		json_array_append_new(points, json_pack("[II]", flagged[true], flagged[false]));
		memcpy(drawn, flagged, sizeof(drawn));
	}
	return points;
}

static void set_thresholds(const struct assessment *assessment, struct model *model,
			   const float *scores)
{
	AUTO_CLEAR(lineup)
	struct lineup lineup = lineup_new(&assessment->parts->parts[VALIDATION], scores);

	model->merit = (float)assessment_merit(assessment, scores);
	model->threshold = lineup_best_threshold(&lineup);
	model->regression_scores.count = 0;
	for (size_t i = lineup.count; i--;)
		if (lineup.rows[i].is_regression)
			*LIST_ADD(&model->regression_scores) = lineup.rows[i].score;
}

bool assessment_has_enough_rows(const struct assessment *assessment)
{
	const struct part *parts = assessment->parts->parts;
	/* A continued model has learned from more than this training part. */
	enum part_name first = assessment->is_continued ? VALIDATION : TRAIN;

	for (const struct part *part = &parts[first]; part < parts + PART_COUNT; part++)
		if (MIN(part->regressions, part->count - part->regressions) < MIN_REGRESSIONS)
			return false;
	return parts[TEST].releases_with_regressions >= MIN_REGRESSED_RELEASES;
}

/* Where a model ranks at random, the threshold that is chosen there flags nearly everything. */
static bool works_in_validation(const struct assessment *assessment, const struct model *model)
{
	const struct part *part = &assessment->parts->parts[VALIDATION];

	return model->merit - 0.5 >
	       Z_AGREES * metrics_chance_deviation((double)part->regressions,
						   (double)(part->count - part->regressions));
}

static enum standing standing_of(const struct assessment *assessment, const struct model *model,
				 const struct estimate *estimate)
{
	if (!assessment_has_enough_rows(assessment))
		return STANDING_UNKNOWN;
	if (!estimate_lead(estimate, NULL).is_clear || !works_in_validation(assessment, model))
		return STANDING_CHANCE;
	return estimate_lead(estimate, assessment->size).is_clear ? STANDING_BETTER :
								    STANDING_NO_BETTER;
}

static json_t *judge(const struct assessment *assessment, struct model *model,
		     const struct estimate *estimate)
{
	struct lead over_size = estimate_lead(estimate, assessment->size);

	model->standing = standing_of(assessment, model, estimate);
	model->roc_auc = or_unknown(estimate->value.of[METRIC_ROC_AUC]);
	model->precision = or_unknown(estimate->value.of[METRIC_PRECISION]);
	model->recall = or_unknown(estimate->value.of[METRIC_RECALL]);

	json_t *json = put_metrics(json_object(), estimate, METRIC_ROC_AUC, METRIC_RECALL);
	json_object_set_new(json, "confusion",
			    put_metrics(json_object(), estimate, METRIC_TRUE_POSITIVES,
					METRIC_TRUE_NEGATIVES));
	put_with_range(json, "roc_auc_over_size", json_measure(over_size.value), over_size.range);
	json_object_set_new(json, "verdict", json_string(standing_name(model->standing)));
	return json;
}

static json_t *features_json(const struct assessment *assessment, const struct model *model)
{
	const struct learner *learner = model_recipes[model->kind].learner;
	const struct generation *newest = &model->generations.items[model->generations.count - 1];

	return learner->explain ? learner->explain(newest->state, assessment->names) : json_array();
}

static json_t *weights_json(const struct model *model)
{
	json_t *weights = json_array();

	LIST_EACH(generation, &model->generations)
		json_array_append_new(weights, json_real(generation->weight));
	return weights;
}

void assessment_add(struct assessment *assessment, struct model *model,
		    const float *validation_scores, const float *test_scores)
{
	const struct part *part = &assessment->parts->parts[TEST];
	AUTO_CLEAR(lineup) struct lineup test = lineup_new(part, test_scores);

	set_thresholds(assessment, model, validation_scores);

	AUTO_FREE struct estimate *estimate = estimate_at(assessment, &test, model->threshold);
	if (model->kind == MODEL_SIZE) {
		assessment->size = xmemdup(estimate, sizeof(*estimate));
		assessment->models = json_object();
	}

	json_t *json = judge(assessment, model, estimate);
	json_object_update_new(
		json, json_pack("{sf so sb so so so so so}", "threshold", model->threshold,
				"validation_roc_auc", merit_json(model->merit), "needs_production",
				model->needs_production, "filter",
				filter_json(assessment, model, &test, assessment->recall),
				"filters", other_filters_json(assessment, model, &test), "features",
				features_json(assessment, model), "generation_weights",
				weights_json(model), "curve", curve_json(&test, part)));
	json_object_set_new(assessment->models, model_recipes[model->kind].name, json);
}
