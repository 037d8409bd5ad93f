#include "detector/finding/survey.h"

#include <math.h>

#include "detector/blame/foreign.h"
#include "detector/finding/claims.h"
#include "detector/finding/quality.h"

#define EDITED_ERROR_RATE 2e-4
#define MIN_EDITED 10
#define SEASONED_GRAINS 96
/* Stacks are read for this long on each side. */
#define STACKS_SPAN_S DAY_S
#define EDITED_PREFERENCE 1.03
#define NAMELESS_PREFERENCE 0.5
#define CLEAR_LOAD_CHANGE 0.1

int survey_open(struct survey *survey, struct analysis *analysis, const struct plan *plan,
		struct error *error)
{
	*survey = (struct survey){ analysis, plan };

	int err = analysis_load(analysis, plan_reach(plan, analysis->calendar.scope.grain_s),
				plan->to, error);
	if (err)
		return err;
	survey->design = plan_draw(plan, loaded_history(analysis->loaded));
	survey->contrast = contrast_new(&survey->design, loaded_panel(analysis->loaded));
	return loaded_check(analysis->loaded, error);
}

static void forget_causes(struct survey *survey)
{
	survey->effects.count = survey->candidates.count = 0;
	survey->quality = (struct effect){};
	arena_clear(&survey->claims);
	stack_diff_clear(&survey->diff);
	cause_list_clear(&survey->causes);
}

void survey_clear(struct survey *survey)
{
	forget_causes(survey);
	free(survey->effects.items);
	free(survey->candidates.items);
	for (int side = BEFORE; side <= AFTER; side++)
		if (survey->trees[side])
			calltree_free(survey->trees[side]);
	if (survey->contrast)
		contrast_free(survey->contrast);
	design_clear(&survey->design);
}

bool effect_is_root(const struct effect *effect)
{
	return MIN(effect_share(effect, BEFORE), effect_share(effect, AFTER)) >= ROOT_SHARE;
}

struct candidate *survey_candidate_for(struct survey *survey, const struct effect *effect)
{
	struct position position = effect_position(effect);

	LIST_EACH(candidate, &survey->candidates) {
		struct position other = effect_position(&candidate->effect);

		if (other.function == position.function && other.measure == position.measure)
			return candidate;
	}
	return LIST_ADD(&survey->candidates);
}

bool survey_measure_part(struct survey *survey, const struct finding_part *part, struct effect *out)
{
	uint32_t function = idmap_get(&survey->design.history->function_index, part->function);

	if (function == IDMAP_NONE)
		return false;
	struct subject subject = subject_of(function, part->measure);
	*out = contrast_measure(survey->contrast, NULL, &subject);
	return out->is_measured && out->change != 0;
}

/* With less than a day behind it, a scan cannot know how far the service swings by itself. */
static double error_rate_of(const struct survey *survey)
{
	const struct calendar *calendar = &survey->analysis->calendar;
	double grains = (double)(survey->design.time - calendar_release(calendar, 0)->first_seen) /
			(double)calendar->scope.grain_s;

	return survey_is_of_release(survey) ?
		       RELEASE_ERROR_RATE :
		       SCAN_ERROR_RATE * pow(MIN(grains / SEASONED_GRAINS, 1), 3);
}

static void measure_all(struct survey *survey)
{
	double min_delta = survey->analysis->options->min_delta;
	double error_rate = error_rate_of(survey);

	for (size_t rank = 0; rank < contrast_subject_count(survey->contrast); rank++) {
		if (!contrast_may_move(survey->contrast, rank, min_delta))
			continue;
		struct subject subject = contrast_subject(survey->contrast, rank);
		struct effect effect = contrast_measure(survey->contrast, NULL, &subject);
		if (effect.doubt >= LIKELY_DOUBT || effect.objection || !effect.change ||
		    effect_is_root(&effect))
			continue;

		bool holds = effect_holds(&effect, min_delta,
					  contrast_doubt_limit(survey->contrast, rank, error_rate));
		*LIST_ADD(&survey->effects) = effect;
		if (holds || effect.change < 0)
			*LIST_ADD(&survey->candidates) = (struct candidate){
				effect, 1, holds ? PRECEDENCE_CERTAIN : PRECEDENCE_LIKELY
			};
	}
}

static struct source_range *range_of(struct survey *survey)
{
	return survey->plan->releases ?
		       analysis_range(survey->analysis, survey->plan->before, survey->plan->after) :
		       NULL;
}

static bool is_edited(struct survey *survey, uint32_t function)
{
	const struct source_range *range = range_of(survey);

	return range && source_range_find(range, &range->changes, &survey->functions[function]);
}

/* Few functions are edited in a release, so they can share a budget of their own. */
static int admit_edited(struct survey *survey, struct error *error)
{
	double min_delta = survey->analysis->options->min_delta;

	LIST_EACH(effect, &survey->effects) {
		if (!survey_is_of_release(survey) ||
		    !effect_holds(effect, min_delta, EDITED_ERROR_RATE / MIN_EDITED))
			continue;
		int err = loaded_functions(survey->analysis->loaded, &survey->functions, error);
		if (err)
			return err;

		double edited = (double)MAX(range_of(survey)->changes.functions.count, MIN_EDITED);
		if (effect->doubt < EDITED_ERROR_RATE / edited &&
		    is_edited(survey, effect_position(effect).function))
			*survey_candidate_for(survey, effect) =
				(struct candidate){ *effect, 1, PRECEDENCE_CERTAIN };
	}
	return 0;
}

static void set_preferences(struct survey *survey)
{
	LIST_EACH(candidate, &survey->candidates) {
		uint32_t function = effect_position(&candidate->effect).function;

		if (function_is_nameless(&survey->functions[function]))
			candidate->preference = NAMELESS_PREFERENCE;
		else if (candidate->precedence == PRECEDENCE_CERTAIN && is_edited(survey, function))
			candidate->preference = EDITED_PREFERENCE;
	}
}

/* Over the time of the clearest effect, which ends at that function's other shifts. */
static int read_trees(struct survey *survey, struct error *error)
{
	const struct calendar *calendar = &survey->analysis->calendar;
	const struct effect *clearest = NULL;
	int err = 0;

	LIST_EACH(candidate, &survey->candidates)
		if (!clearest || candidate->effect.doubt < clearest->doubt)
			clearest = &candidate->effect;
	for (int side = BEFORE; side <= AFTER && clearest && !err && !survey->trees[side]; side++) {
		const struct trace_side *span = &clearest->sides[side];
		uint32_t release = side == BEFORE ? survey->plan->before : survey->plan->after;
		struct stacks_query query = {
			calendar->scope.service,
			survey_is_of_release(survey) ? calendar_release(calendar, release)->name :
						       NULL,
			side == BEFORE ? MAX(span->start,
					     MIN(span->end, survey->design.time) - STACKS_SPAN_S) :
					 span->start,
			MIN(span->end, MAX(span->start, survey->design.time) + STACKS_SPAN_S),
		};

		survey->trees[side] = calltree_new();
		err = store_read_stacks(survey->analysis->store, &query, survey->trees[side],
					error);
	}
	return err;
}

static bool needs_causes(const struct survey *survey)
{
	LIST_EACH(candidate, &survey->candidates) {
		const struct claim *claim = candidate->tag;

		if (claim ? claim->is_own : candidate->precedence == PRECEDENCE_CERTAIN)
			return true;
	}
	return false;
}

void survey_explain(struct survey *survey)
{
	AUTO_FREE bool *is_foreign = xcalloc(survey->diff.function_count, sizeof(*is_foreign));
	for (size_t f = 0; f < survey->design.history->functions.count; f++)
		is_foreign[f] = function_is_foreign(&survey->functions[f]);
	causes_find(&survey->causes, &survey->diff, survey->candidates.items,
		    survey->candidates.count, is_foreign, survey->analysis->options->min_delta);
}

static int find_causes(struct survey *survey, size_t scale, struct error *error)
{
	forget_causes(survey);
	contrast_set_scale(survey->contrast, scale);
	measure_all(survey);

	int err = admit_edited(survey, error);
	claims_add(survey);
	if (err || !needs_causes(survey))
		return err;
	err = loaded_functions(survey->analysis->loaded, &survey->functions, error);
	if (err)
		return err;
	quality_screen(survey);
	if (!needs_causes(survey))
		return 0;
	set_preferences(survey);
	err = read_trees(survey, error);
	if (err)
		return err;
	stack_diff_build(&survey->diff, survey->design.history,
			 (const struct calltree *const *)survey->trees,
			 contrast_scale(survey->contrast));
	survey_explain(survey);
	return 0;
}

double survey_load_ratio(const struct survey *survey, int64_t span_s)
{
	double cpu_s[2] = {}, seconds[2] = {};

	for (size_t c = 0; c < survey->design.history->cells.count; c++) {
		const struct history_cell *cell = &survey->design.history->cells.items[c];
		enum role role = llabs(cell->time - survey->design.time) <= span_s ?
					 survey->design.cells[c].role :
					 ROLE_NONE;

		cpu_s[role == ROLE_AFTER] += role_is_side(role) ? cell->cpu_s : 0;
		seconds[role == ROLE_AFTER] += role_is_side(role) ? cell->host_seconds : 0;
	}
	return cpu_s[AFTER] / seconds[AFTER] / (cpu_s[BEFORE] / seconds[BEFORE]);
}

/*
 * How far-fetched the present scale's account is. Each cause counts by the part of the program that
 * it covers, and for itself: less so if its function was edited, if it is small beside the first or
 * if it is known already. If the hosts' CPU time changed, an account in which the bulk kept its own
 * needs no change of traffic at that very moment.
 */
static double account_cost(struct survey *survey)
{
	double load = log(survey_load_ratio(survey, INT64_MAX)),
	       bulk_load = load + log(contrast_scale(survey->contrast));
	double cost = fabs(load) > CLEAR_LOAD_CHANGE && fabs(bulk_load) < fabs(load) / 3 ? -1.5 : 0;

	LIST_EACH(cause, &survey->causes) {
		const struct candidate *candidate = cause->candidate;

		if (candidate->precedence != PRECEDENCE_LIKELY)
			cost += 1.5 * candidate->effect.level;
		if (candidate->precedence == PRECEDENCE_CERTAIN)
			cost += (candidate->preference == EDITED_PREFERENCE ? 0.4 : 1) *
				MIN(4 * fabs(cause->change / survey->causes.items->change), 1);
		else if (candidate->precedence == PRECEDENCE_GIVEN)
			cost += 0.2;
	}
	return cost;
}

int survey_run(struct survey *survey, struct error *error)
{
	if (!survey->contrast)
		return 0;

	const struct bulk *bulk = contrast_bulk(survey->contrast);
	int err = find_causes(survey, 0, error);
	/* The majority is given up only for a clearly simpler account. */
	double best_cost = account_cost(survey) - 0.05;
	size_t best = 0, last = 0;

	while (!err && survey->causes.count && last + 1 < bulk->count) {
		err = find_causes(survey, ++last, error);
		if (!err && survey->causes.count && account_cost(survey) < best_cost) {
			best_cost = account_cost(survey);
			best = last;
		}
	}
	if (!err && best != last)
		err = find_causes(survey, best, error);
	return err ?: loaded_check(survey->analysis->loaded, error);
}
