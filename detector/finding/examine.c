#include "detector/finding/examine.h"

#include <math.h>

#include "detector/finding/claims.h"
#include "detector/finding/report.h"
#include "detector/shift/slowdown.h"

/* A finding is withdrawn once it is known to be less than this much of what was announced. */
#define WITHDRAWN_PART 0.25
#define MAX_PARTS 512

static void add_part(struct part_list *parts, const struct survey *survey, struct position position,
		     double change)
{
	uint64_t function = survey->functions[position.function].id;

	LIST_EACH(part, parts)
		if (part->function == function && part->measure == position.measure)
			return;
	if (parts->count < MAX_PARTS)
		*LIST_ADD(parts) = (struct finding_part){ function, position.measure, change };
}

static void add_cause(struct finding *finding, const struct survey *survey,
		      const struct cause *cause)
{
	const struct effect *effect = &cause->candidate->effect;

	add_part(&finding->parts, survey, effect_position(effect), effect->change);
	LIST_EACH(other, &cause->explained)
		add_part(&finding->echoes, survey, effect_position(&(*other)->effect),
			 (*other)->effect.change);
	LIST_EACH(caller, &cause->relatives.callers)
		add_part(&finding->echoes, survey, (struct position){ caller->function },
			 caller->part * cause->change);
	LIST_EACH(callee, &cause->relatives.callees)
		add_part(&finding->echoes, survey, (struct position){ callee->function },
			 callee->part * cause->change);
}

static int write_finding(struct finding *finding, const struct report *report, struct error *error)
{
	json_t *json;

	/* Someone may have been told of a regression, so it stays one. */
	if (!finding->json || finding->kind != KIND_REGRESSION)
		finding->kind = report->verdict->kind;

	int err = report_write(report, finding, &json, error);
	if (err)
		return err;
	json_decref(finding->json);
	finding->json = json;
	return 0;
}

static int64_t middle_of(const struct trace_side *side)
{
	return side->start + (side->end - side->start) / 2;
}

/* A drift that goes on stays one finding, whose parts are what the present rate makes of it. */
static void extend_drift(struct finding *finding, const struct effect *effect)
{
	int64_t since = middle_of(&effect->sides[BEFORE]);

	finding->since = finding->since ?: since;
	finding->time = middle_of(&effect->sides[AFTER]);

	double factor = (double)(finding->time - finding->since) /
			(double)MAX(finding->time - since, 1);
	LIST_EACH(part, &finding->parts)
		part->change *= factor;
	LIST_EACH(echo, &finding->echoes)
		echo->change *= factor;
}

static struct finding *finding_for(struct survey *survey, const struct verdict *verdict)
{
	const struct calendar *calendar = &survey->analysis->calendar;
	const struct effect *effect = verdict->effect;
	int64_t time = verdict->release == NO_RELEASE ?
			       survey->design.time :
			       calendar_release(calendar, verdict->release)->first_seen;

	if (survey->design.is_drift)
		time = middle_of(&effect->sides[AFTER]);
	return verdict->finding ?:
		       findings_add(&survey->analysis->findings, calendar, verdict->release, time,
				    survey->functions[effect_position(effect).function].id);
}

static bool is_refuted(const struct finding *finding, const struct effect *effect)
{
	double announced = finding->parts.items->change;

	return MAX(effect->low / announced, effect->high / announced) < WITHDRAWN_PART;
}

static int record_verdict(struct survey *survey, const struct verdict_list *verdicts,
			  const struct verdict *verdict, struct error *error)
{
	struct finding *finding = finding_for(survey, verdict);
	const struct effect *effect = verdict->effect;
	bool is_drift = survey->design.is_drift;

	if (verdict->finding && !is_drift && is_refuted(finding, effect)) {
		finding->is_withdrawn = true;
		finding->ended = finding->ended ?: survey->analysis->calendar.now;
		return 0;
	}
	if (finding->json &&
	    (effect->doubt >= LIKELY_DOUBT || effect->objection || !verdict->finding ||
	     effect->change * finding->parts.items->change < 0))
		return 0;
	if (finding->is_withdrawn)
		finding->ended = 0;
	finding->is_withdrawn = false;
	finding->certainty = verdict->certainty;
	finding->ended = effect->went_back ? effect->to : finding->ended;

	finding->parts.count = finding->echoes.count = 0;
	add_cause(finding, survey, verdict->cause);
	LIST_EACH(other, verdicts)
		if (other->folded_into == verdict)
			add_cause(finding, survey, other->cause);
	if (is_drift)
		extend_drift(finding, effect);
	return write_finding(
		finding, &(struct report){ survey, verdict, verdicts, is_drift ? "drift" : "step" },
		error);
}

/* A finding that is about a comparison as a whole, and so has no cause among the stacks. */
static int record_whole(struct survey *survey, struct verdict verdict, const char *pattern,
			struct error *error)
{
	struct analysis *analysis = survey->analysis;
	bool is_of_release = survey_is_of_release(survey);
	uint32_t release = is_of_release ? survey->plan->after : NO_RELEASE;
	struct finding *finding = findings_add(&analysis->findings, &analysis->calendar, release,
					       survey->design.time, hash_text(pattern, 0));

	verdict.range = is_of_release ? analysis_range(analysis, survey->plan->before, release) :
					NULL;
	if (verdict.kind == KIND_REGRESSION && verdict.range)
		suspects_rank(&verdict.suspects, verdict.range, &(struct lead_list){}, 1);

	int err = write_finding(
		finding, &(struct report){ survey, &verdict, &(struct verdict_list){}, pattern },
		error);
	suspect_list_clear(&verdict.suspects);
	return err;
}

/* A large regression has its own share of faulty stacks, which is no news. */
static bool is_quality_news(const struct survey *survey, const struct verdict_list *verdicts)
{
	const struct effect *effect = &survey->quality;

	if (!effect->is_measured || survey->design.is_drift ||
	    (verdicts->count && fabs(verdicts->items->change) > 2 * fabs(effect->change)))
		return false;
	LIST_EACH(each, &survey->analysis->findings) {
		const struct finding *finding = *each;

		if (finding->kind == KIND_COST_SHIFT && !finding->parts.count &&
		    finding->time < effect->sides[AFTER].end &&
		    finding->time >= effect->sides[BEFORE].start + survey->design.hold_s)
			return false;
	}
	return true;
}

static int record_slowdown(struct survey *survey, struct error *error)
{
	struct slowdown slowdown;

	if (!slowdown_measure(&survey->design, contrast_scale(survey->contrast), &slowdown) ||
	    !slowdown_holds(&slowdown))
		return 0;

	struct subject root = contrast_subject(survey->contrast, 0);
	struct effect effect = contrast_measure(survey->contrast, NULL, &root);
	effect.change = slowdown.change;
	effect.low = slowdown.low;
	effect.high = slowdown.high;
	return loaded_functions(survey->analysis->loaded, &survey->functions, error) ?:
		       record_whole(survey,
				    (struct verdict){ .effect = &effect,
						      .kind = KIND_REGRESSION,
						      .change = effect.change },
				    "slowdown", error);
}

/* Returns whether any finding ended. */
static bool record_undoing(struct survey *survey, const struct verdict_list *verdicts)
{
	bool is_any = false;

	LIST_EACH(each, &survey->analysis->findings) {
		struct finding *finding = *each;

		if (finding->undone_by != NO_RELEASE &&
		    !calendar_was_rolled_back(&survey->analysis->calendar, finding->undone_by))
			continue;
		if (!claims_is_undone(survey, finding) ||
		    verdicts_excuse(verdicts, idmap_get(&survey->design.history->function_index,
							finding->parts.items->function)))
			continue;
		if (survey_is_of_release(survey))
			finding->undone_by = survey->plan->after;
		else
			finding->ended = survey->design.time;
		is_any = true;
	}
	return is_any;
}

static int record_all(struct survey *survey, struct error *error)
{
	AUTO_CLEAR(verdict_list) struct verdict_list verdicts = {};
	int err = 0;

	verdicts_reach(&verdicts, survey);
	/* The end of a finding is no finding, unless a release brought it about. */
	if (record_undoing(survey, &verdicts) && !survey_is_of_release(survey))
		return survey_run(survey, error) ?: record_all(survey, error);
	LIST_EACH(verdict, &verdicts)
		if (!err && verdict_stands(verdict))
			err = record_verdict(survey, &verdicts, verdict, error);
	if (!err && is_quality_news(survey, &verdicts))
		err = record_whole(survey,
				   (struct verdict){ .effect = &survey->quality,
						     .kind = KIND_COST_SHIFT },
				   "stack_quality", error);
	if (!err && survey_is_of_release(survey))
		err = record_slowdown(survey, error);
	return err;
}

int examine(struct analysis *analysis, const struct plan *plan, double *scale, struct error *error)
{
	AUTO_CLEAR(survey) struct survey survey;
	int err = survey_open(&survey, analysis, plan, error) ?: survey_run(&survey, error);

	if (!err && survey.contrast)
		err = record_all(&survey, error);
	if (scale && survey.contrast)
		*scale = contrast_scale(survey.contrast);
	return err ?: loaded_check(analysis->loaded, error);
}
