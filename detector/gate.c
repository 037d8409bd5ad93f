#include "detector/gate.h"

#include <math.h>
#include <string.h>

#include "detector/finding/quality.h"
#include "detector/finding/verdicts.h"
#include "detector/shift/slowdown.h"

/* A rise this many deviations beyond the tolerance fails the gate four times in five. */
#define DETECTABLE_DEVIATIONS (Z_95 + 0.84)
#define MAX_LISTED 10

struct row {
	struct effect effect;
	bool has_regressed;
};

struct judgement {
	const struct gate_query *query;
	struct survey survey;
	struct verdict_list verdicts;
	LIST(struct row) rows;
	double deviation; /* the largest */
	bool is_short;
	json_t *slowdown;
	bool has_slowed;
};

static void judgement_clear(struct judgement *judgement)
{
	verdict_list_clear(&judgement->verdicts);
	survey_clear(&judgement->survey);
	free(judgement->rows.items);
	json_decref(judgement->slowdown);
}

/* A rise counts net of what only moved to it. */
static void add_regressions(struct judgement *judgement)
{
	LIST_EACH(verdict, &judgement->verdicts) {
		struct effect net = *verdict->effect;

		if (verdict->kind != KIND_REGRESSION || verdict->release == NO_RELEASE)
			continue;
		net.low -= net.change - verdict->change;
		net.high -= net.change - verdict->change;
		net.change = verdict->change;
		if (net.low > judgement->query->tolerance)
			*LIST_ADD(&judgement->rows) = (struct row){ net, true };
	}
}

/* Small rises can add up in a caller, which is then nobody's cause but has risen all the same. */
static bool has_regressed(const struct judgement *judgement, const struct effect *effect,
			  size_t rank)
{
	return effect->low > judgement->query->tolerance && !effect->is_off_time &&
	       !effect->went_back && !effect->came_back &&
	       effect_holds(effect, 0,
			    contrast_doubt_limit(judgement->survey.contrast, rank,
						 RELEASE_ERROR_RATE)) &&
	       !verdicts_involve_move(&judgement->verdicts, effect_position(effect).function);
}

static void add_doubts(struct judgement *judgement)
{
	struct survey *survey = &judgement->survey;
	bool has_cause = judgement->rows.count;

	/* A function cannot have risen by more than its share, give or take the noise. */
	for (size_t rank = 0; rank < contrast_subject_count(survey->contrast); rank++) {
		struct subject subject = contrast_subject(survey->contrast, rank);

		if (rank &&
		    contrast_share(survey->contrast, rank) / contrast_scale(survey->contrast) <
			    judgement->query->tolerance / 4)
			break;
		struct effect effect = contrast_measure(survey->contrast, NULL, &subject);
		judgement->is_short |= !effect.is_measured ||
				       (!rank &&
					effect.sides[AFTER].end - effect.sides[AFTER].start <
						survey->design.hold_s);
		if (!effect.is_measured || effect_is_root(&effect) ||
		    verdicts_excuse(&judgement->verdicts, subject.functions[0]))
			continue;
		judgement->deviation = MAX(judgement->deviation, effect_deviation(&effect));
		if (effect.high > judgement->query->tolerance && !has_cause)
			*LIST_ADD(&judgement->rows) = (struct row){
				effect,
				has_regressed(judgement, &effect, rank) &&
					!quality_explains(survey->contrast, &effect,
							  &survey->functions[subject.functions[0]])
			};
	}
}

static void add_slowdown(struct judgement *judgement)
{
	struct slowdown slowdown;

	if (!slowdown_measure(&judgement->survey.design, contrast_scale(judgement->survey.contrast),
			      &slowdown))
		return;
	judgement->has_slowed = slowdown_holds(&slowdown) &&
				slowdown.low > judgement->query->tolerance;
	judgement->slowdown = json_pack("{so so so}", "change", json_measure(slowdown.change),
					"change_low", json_measure(slowdown.low), "change_high",
					json_measure(slowdown.high));
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (b->has_regressed != a->has_regressed)
		return COMPARE(b->has_regressed, a->has_regressed);
	return COMPARE(b->effect.high, a->effect.high) ?:
		       COMPARE(a->effect.subject.functions[0], b->effect.subject.functions[0]);
}

static json_t *share_json(const struct survey *survey, const struct effect *effect,
			  enum measure measure, enum role role)
{
	return json_measure(effect_share_by(effect, &survey->design, measure, role));
}

static json_t *row_to_json(const struct survey *survey, const struct row *row)
{
	const struct effect *effect = &row->effect;
	const struct function *function = &survey->functions[effect->subject.functions[0]];

	return json_pack("{so so ss sb so so so so so so so so}", "function",
			 json_text(function->name), "variant", json_text_or_null(function->variant),
			 "measure", measure_name(effect->subject.measure), "regressed",
			 row->has_regressed, "share_before",
			 share_json(survey, effect, MEASURE_INCLUSIVE, ROLE_BEFORE), "share_after",
			 share_json(survey, effect, MEASURE_INCLUSIVE, ROLE_AFTER),
			 "self_share_before", share_json(survey, effect, MEASURE_SELF, ROLE_BEFORE),
			 "self_share_after", share_json(survey, effect, MEASURE_SELF, ROLE_AFTER),
			 "delta_normalised", json_measure(effect->change), "delta_normalised_low",
			 json_measure(effect->low), "delta_normalised_high",
			 json_measure(effect->high), "objection",
			 json_text(objection_name(effect->objection)));
}

static json_t *rows_to_json(struct judgement *judgement)
{
	json_t *rows = json_array();

	mem_sort(judgement->rows.items, judgement->rows.count, sizeof(struct row), compare_rows);
	for (size_t i = 0; i < MIN(judgement->rows.count, MAX_LISTED); i++)
		json_array_append_new(rows,
				      row_to_json(&judgement->survey, &judgement->rows.items[i]));
	return rows;
}

static json_t *answer_new(const struct gate_query *query, const char *verdict, const char *reason)
{
	return json_pack("{ss so so so so sf sn sn s[]}", "verdict", verdict, "reason",
			 json_text(reason), "service", json_text(query->service), "baseline",
			 json_text(query->baseline), "candidate", json_text(query->candidate),
			 "tolerance", query->tolerance, "detectable", "slowdown", "functions");
}

static json_t *conclude(struct judgement *judgement)
{
	json_t *rows = rows_to_json(judgement), *json;

	if (judgement->rows.count && judgement->rows.items->has_regressed)
		json = answer_new(judgement->query, "regressed",
				  "a function's share rose by more than the tolerance");
	else if (judgement->has_slowed)
		json = answer_new(judgement->query, "regressed",
				  "its hosts use more CPU than the baseline's beside them");
	else if (judgement->is_short)
		json = answer_new(judgement->query, "inconclusive",
				  "a release has too little data after its warm-up");
	else if (judgement->rows.count)
		json = answer_new(judgement->query, "inconclusive",
				  "a rise above the tolerance is neither shown nor ruled out");
	else
		json = answer_new(judgement->query, "passed",
				  "no function's share rose by more than the tolerance");
	json_object_set_new(json, "functions", rows);
	json_object_set_new(json, "detectable",
			    json_measure(judgement->deviation ?
						 DETECTABLE_DEVIATIONS * judgement->deviation :
						 NAN));
	json_object_set(json, "slowdown", judgement->slowdown ?: json_null());
	return json;
}

static int judge(struct analysis *analysis, const struct gate_query *query, const struct plan *plan,
		 json_t **out, struct error *error)
{
	AUTO_CLEAR(judgement) struct judgement judgement = { query };
	struct survey *survey = &judgement.survey;
	int err = calendar_read_totals(&analysis->calendar, analysis->store, plan->from, error);
	if (!err)
		err = survey_open(survey, analysis, plan, error);
	if (!err)
		err = survey_run(survey, error);
	if (!err)
		err = loaded_functions(analysis->loaded, &survey->functions, error);

	if (err)
		return err;
	judgement.is_short = !survey->contrast;
	if (survey->contrast) {
		verdicts_reach(&judgement.verdicts, survey);
		add_regressions(&judgement);
		add_doubts(&judgement);
		add_slowdown(&judgement);
	}
	err = loaded_check(analysis->loaded, error);
	if (!err)
		*out = conclude(&judgement);
	return err;
}

/* A release that is registered may simply not have reported yet. */
static int answer_unsampled(struct store *store, const struct gate_query *query, const char *name,
			    json_t **out, struct error *error)
{
	AUTO_CLEAR(release_list) struct release_list releases = {};
	int err = store_list_releases(store, query->service, &releases, error);

	if (err)
		return err;
	LIST_EACH(release, &releases) {
		if (strcmp(release->name, name) != 0)
			continue;
		AUTO_FREE char *reason = xasprintf("release %s has no samples yet", name);
		*out = answer_new(query, "inconclusive", reason);
		return 0;
	}
	if (!releases.count)
		return error_set(
			error, -ENOENT,
			"there is no service '%s'; `stackshift release list` shows what there is",
			query->service);
	return error_set(
		error, -ENOENT,
		"service %s has no release '%s'; `stackshift release list` shows what there is",
		query->service, name);
}

int gate_judge(struct store *store, const struct gate_query *query, json_t **out,
	       struct error *error)
{
	struct detector_options options = detector_options_for(&query->options, store);
	AUTO_CLEAR(fleet) struct fleet fleet = { store };
	AUTO_CLEAR(sources) struct sources sources = { store_cache_dir(store) };
	AUTO_CLEAR(analysis) struct analysis analysis = { store, &options, &fleet, &sources };
	int err = calendar_open(store, query->service, &analysis.calendar, error);

	if (err)
		return err;
	if (query->tolerance >= 1)
		return error_set(
			error, -EINVAL,
			"a --tolerance of 100%% passes anything; one percent is 1%% or 0.01");
	if (!strcmp(query->baseline, query->candidate))
		return error_set(error, -EINVAL, "--baseline and --candidate are the same release");

	uint32_t baseline = calendar_find(&analysis.calendar, query->baseline);
	uint32_t candidate = calendar_find(&analysis.calendar, query->candidate);
	if (baseline == NO_RELEASE || candidate == NO_RELEASE)
		return answer_unsampled(store, query,
					baseline == NO_RELEASE ? query->baseline : query->candidate,
					out, error);

	options.min_delta = query->tolerance / 4;
	AUTO_CLEAR(plan)
	struct plan plan = plan_releases(&analysis.calendar, baseline, candidate, FINDING_SPAN_S,
					 options.hold_s);
	return judge(&analysis, query, &plan, out, error);
}
