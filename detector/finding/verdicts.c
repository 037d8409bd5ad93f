#include "detector/finding/verdicts.h"

#include <math.h>

#include "detector/finding/cost_shifts.h"
#include "detector/finding/fold.h"
#include "detector/finding/locate.h"
#include "detector/shift/moves.h"

/* Few of a drift's many small steps are any one commit's. */
#define DRIFT_CERTAINTY 0.45
#define MOSTLY_MOVED 0.7

static void blame(struct verdict *verdict, struct survey *survey)
{
	struct analysis *analysis = survey->analysis;

	verdict->certainty = 1;
	if (survey->design.is_drift) {
		verdict->range = analysis_range(analysis, survey->plan->before,
						survey->plan->after);
		verdict->certainty = DRIFT_CERTAINTY;
	} else if (verdict->finding) {
		verdict->release = verdict->finding->release;
		/* Comparing that release again says nothing of the others that were near in time.
		 */
		verdict->certainty = verdict->finding->certainty;
	} else if (survey_is_of_release(survey)) {
		verdict->release = verdict->effect->is_off_time ? NO_RELEASE : survey->plan->after;
	} else {
		verdict->release = locate_release(survey, verdict->cause, &verdict->certainty);
	}
	if (verdict->release != NO_RELEASE)
		verdict->range =
			analysis_range(analysis,
				       survey_is_of_release(survey) ?
					       survey->plan->before :
					       analysis->calendar.predecessors[verdict->release],
				       verdict->release);
	if (!verdict->range)
		return;

	struct lead_list leads = leads_find(verdict->cause, &survey->diff, survey->functions);
	suspects_rank(&verdict->suspects, verdict->range, &leads, verdict->certainty);
	free(leads.items);
}

static int compare_verdicts(const void *left, const void *right)
{
	const struct verdict *a = left, *b = right;

	return COMPARE(fabs(b->change), fabs(a->change)) ?: COMPARE(a->cause, b->cause);
}

/* A dip that ends is no news, unless it was the lull of a regression. */
static bool is_relapse(const struct survey *survey, const struct effect *effect)
{
	uint64_t function = survey->functions[effect_position(effect).function].id;

	LIST_EACH(each, &survey->analysis->findings) {
		const struct finding *finding = *each;

		if (finding->kind == KIND_REGRESSION && finding->parts.count &&
		    finding->parts.items->function == function && effect->change > 0 &&
		    llabs(finding->ended - effect->from) <= survey->design.hold_s)
			return true;
	}
	return false;
}

static enum finding_kind kind_of(const struct survey *survey, const struct cause *cause)
{
	const struct effect *effect = &cause->candidate->effect;

	if (effect->went_back || (effect->came_back && !is_relapse(survey, effect)))
		return KIND_TRANSIENT;
	return cause->change > 0 ? KIND_REGRESSION : KIND_IMPROVEMENT;
}

/* A background job keeps its CPU time when the traffic changes, and so only its share moves. */
static bool keeps_its_time(const struct survey *survey, const struct effect *effect)
{
	double ratio = log(effect_share(effect, AFTER) / effect_share(effect, BEFORE));

	return fabs(ratio + log(survey_load_ratio(survey, survey->design.hold_s))) <
	       fabs(ratio) / 3;
}

static void judge_causes(struct verdict_list *out, struct survey *survey)
{
	*out = (struct verdict_list){};
	LIST_EACH(cause, &survey->causes) {
		const struct effect *effect = &cause->candidate->effect;
		const struct claim *claim = cause->candidate->tag;

		struct verdict *verdict = LIST_ADD(out);
		*verdict = (struct verdict){
			.cause = cause,
			.effect = effect,
			.finding = claim && claim->is_own ? claim->finding : NULL,
			.kind = kind_of(survey, cause),
			.change = cause->change,
			.release = NO_RELEASE,
			.is_dropped = cause->candidate->precedence == PRECEDENCE_LIKELY ||
				      (claim && !claim->is_own),
		};
		if (!verdict->is_dropped)
			blame(verdict, survey);
		verdict->is_dropped |= verdict->release == NO_RELEASE && !verdict->finding &&
				       keeps_its_time(survey, effect);
	}
	mem_sort(out->items, out->count, sizeof(*out->items), compare_verdicts);
	cost_shifts_find(out, survey);
}

/*
 * A renamed function looks new, and so takes all below it for its own. If something older down
 * there rose by what is left after the move, that is the cause. Returns whether one was promoted.
 */
static bool promote_inner_cause(const struct verdict *verdict, struct survey *survey)
{
	const struct candidate *best = NULL;
	double best_surprise = 0;

	if (verdict->kind != KIND_REGRESSION || verdict->finding || verdict->is_dropped ||
	    !effect_is_new(verdict->effect) ||
	    verdict->change > MOSTLY_MOVED * verdict->cause->change)
		return false;
	LIST_EACH(each, &verdict->cause->explained) {
		const struct effect *effect = &(*each)->effect;
		double surprise = causes_surprise(effect->level, effect->change);

		if (!effect_is_new(effect) && fabs(effect->change / verdict->change - 1) < 0.5 &&
		    surprise > best_surprise &&
		    !relative_list_find(&verdict->cause->relatives.callers,
					effect_position(effect).function)) {
			best = *each;
			best_surprise = surprise;
		}
	}
	if (best)
		survey->candidates.items[best - survey->candidates.items].precedence =
			PRECEDENCE_GIVEN;
	return best;
}

void verdicts_reach(struct verdict_list *out, struct survey *survey)
{
	bool has_promoted = false;

	judge_causes(out, survey);
	LIST_EACH(verdict, out)
		has_promoted |= promote_inner_cause(verdict, survey);
	if (has_promoted) {
		verdict_list_clear(out);
		survey_explain(survey);
		judge_causes(out, survey);
	}
	fold_companions(out, survey);
}

void verdict_list_clear(struct verdict_list *list)
{
	LIST_EACH(verdict, list)
		suspect_list_clear(&verdict->suspects);
	free(list->items);
}

static bool explains(const struct verdict *verdict, uint32_t function)
{
	LIST_EACH(other, &verdict->cause->explained)
		if (effect_position(&(*other)->effect).function == function)
			return true;
	return effect_position(verdict->effect).function == function;
}

bool verdicts_excuse(const struct verdict_list *list, uint32_t function)
{
	LIST_EACH(verdict, list)
		if (verdict->kind == KIND_COST_SHIFT && explains(verdict, function))
			return true;
	return false;
}

bool verdicts_involve_move(const struct verdict_list *list, uint32_t function)
{
	LIST_EACH(verdict, list)
		if (verdict->change != verdict->cause->change && explains(verdict, function))
			return true;
	return false;
}
