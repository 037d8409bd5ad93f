#include "detector/finding/cost_shifts.h"

#include <math.h>

#include "detector/finding/fold.h"

/* What is left after a move must be this many deviations, and this much of what moved. */
#define LEFT_DEVIATIONS 4.0
#define LEFT_PART 0.05
/* With this much of it accounted for by inlining, the rest needs a witness. */
#define MOSTLY_INLINED 0.7

static bool is_left(const struct verdict *verdict, const struct verdict *partner, double min_delta)
{
	double deviation = hypot(effect_deviation(verdict->effect),
				 effect_deviation(partner->effect));
	double moved = fabs(verdict->cause->change - verdict->change);

	return fabs(verdict->change) >=
	       MAX(min_delta, MAX(LEFT_DEVIATIONS * deviation, LEFT_PART * moved));
}

static void settle_move(struct verdict *rise, struct verdict *fall, double min_delta)
{
	double moved = MIN(rise->change, -fall->change);

	rise->change -= moved;
	fall->change += moved;
	if (!is_left(rise, fall, min_delta)) {
		rise->kind = KIND_COST_SHIFT;
		if (fall->moved_to && !rise->finding)
			fold_into(rise, fall->moved_to, "moved");
		fall->moved_to = fall->moved_to ?: rise;
	}
	if (is_left(fall, rise, min_delta))
		return;
	fall->kind = KIND_COST_SHIFT;
	if (!fall->finding)
		fold_into(fall, rise, "moved");
}

/* A small function taken out of a large one leaves no fall that could be measured. */
static bool is_extracted(const struct verdict *rise, struct survey *survey)
{
	const struct suspect *culprit = suspects_culprit(&rise->suspects);

	if (!culprit || !effect_is_new(rise->effect))
		return false;
	LIST_EACH(parent, &rise->cause->relatives.parents) {
		const struct function_change *caller = source_range_find(
			rise->range, &rise->range->changes, &survey->functions[parent->function]);
		struct subject subject = subject_of(parent->function, MEASURE_INCLUSIVE);

		if (parent->part > 0.5 && caller && change_is_extraction(caller, culprit->change))
			return contrast_measure(survey->contrast, NULL, &subject).low <
			       rise->change / 4;
	}
	return false;
}

/* Another function's change and its interval, in the verdict's direction. */
struct witness {
	double change, at_least, at_most;
};

static struct witness witness_of(struct survey *survey, const struct verdict *verdict,
				 uint32_t function)
{
	struct subject subject = subject_of(function, MEASURE_INCLUSIVE);
	struct effect effect = contrast_measure(survey->contrast, NULL, &subject);

	return verdict->cause->change > 0 ?
		       (struct witness){ effect.change, effect.low, effect.high } :
		       (struct witness){ -effect.change, -effect.high, -effect.low };
}

/*
 * A function that appears above callees that ran before, or vanishes from above them, takes their
 * time with it although nothing falls or rises in return. Their own totals show it.
 */
static void settle_wrapper(struct verdict *verdict, struct survey *survey)
{
	const struct relatives *relatives = &verdict->cause->relatives;
	double whole = fabs(verdict->cause->change), moved = 0;
	bool parents_agree = true;

	LIST_EACH(child, &relatives->children) {
		struct witness witness = witness_of(survey, verdict, child->function);

		if (witness.at_most < child->part * whole / 2)
			moved += child->part * whole - MAX(witness.change, 0);
	}
	if (moved < LEFT_PART * whole)
		return;
	LIST_EACH(parent, &relatives->parents)
		parents_agree &= !(parent->part > 0.5 &&
				   witness_of(survey, verdict, parent->function).at_least <= 0);
	verdict->change = copysign(MIN(fabs(verdict->change), MAX(whole - moved, 0)),
				   verdict->cause->change);
	if (!is_left(verdict, verdict, survey->analysis->options->min_delta) ||
	    (moved > whole / 2 && !parents_agree))
		verdict->kind = KIND_COST_SHIFT;
	if (verdict->kind == KIND_COST_SHIFT && verdict->moved_to && !verdict->finding)
		fold_into(verdict, verdict->moved_to, "moved");
}

/* What a function that is new or gone takes from, or leaves to, each caller's own time. */
static void trade_with_callers(struct verdict *inner, struct verdict_list *verdicts)
{
	LIST_EACH(outer, verdicts) {
		struct position position = effect_position(outer->effect);
		const struct relative *parent = relative_list_find(&inner->cause->relatives.parents,
								   position.function);

		if (!parent || position.measure != MEASURE_SELF || outer->kind > KIND_IMPROVEMENT ||
		    outer->change * inner->change >= 0)
			continue;
		double moved = MIN(parent->part * fabs(inner->cause->change),
				   MIN(fabs(inner->change), fabs(outer->change)));
		inner->change -= copysign(moved, inner->change);
		outer->change -= copysign(moved, outer->change);
	}
}

/* Whether the function, or else its main caller, clearly moved the same way in all. */
static bool has_witness(const struct verdict *verdict, struct survey *survey)
{
	if (verdict->effect->subject.measure == MEASURE_SELF)
		return witness_of(survey, verdict, effect_position(verdict->effect).function)
			       .at_least > fabs(verdict->change) / 4;
	LIST_EACH(parent, &verdict->cause->relatives.parents)
		if (parent->part > 0.5)
			return witness_of(survey, verdict, parent->function).at_least >
			       fabs(verdict->change) / 4;
	return false;
}

/* Another compiler inlines many functions into many callers, which no pairing can sort out. */
static void settle_inlining(struct verdict_list *verdicts, struct survey *survey)
{
	struct verdict *first = NULL;

	LIST_EACH(inner, verdicts)
		if (inner->kind <= KIND_IMPROVEMENT &&
		    (effect_is_new(inner->effect) || effect_is_gone(inner->effect)))
			trade_with_callers(inner, verdicts);
	LIST_EACH(verdict, verdicts) {
		double moved = 1 - verdict->change / verdict->cause->change;

		if (!moved || (is_left(verdict, verdict, survey->analysis->options->min_delta) &&
			       (moved < MOSTLY_INLINED || has_witness(verdict, survey))))
			continue;
		verdict->kind = KIND_COST_SHIFT;
		if (first && !verdict->finding)
			fold_into(verdict, first, "moved");
		first = first || verdict->is_dropped ? first : verdict;
	}
	LIST_EACH(verdict, verdicts)
		verdict->moved_to = verdict->change != verdict->cause->change && verdict != first ?
					    first :
					    NULL;
}

void cost_shifts_find(struct verdict_list *verdicts, struct survey *survey)
{
	settle_inlining(verdicts, survey);
	LIST_EACH(rise, verdicts) {
		LIST_EACH(fall, verdicts)
			if (rise->kind == KIND_REGRESSION && fall->kind == KIND_IMPROVEMENT &&
			    !(rise->is_dropped && fall->is_dropped) &&
			    move_is_plausible(rise->cause, fall->cause, authorship_of(rise, fall)))
				settle_move(rise, fall, survey->analysis->options->min_delta);
		if (rise->kind == KIND_REGRESSION && !rise->is_dropped &&
		    rise->change == rise->cause->change && is_extracted(rise, survey))
			rise->kind = KIND_COST_SHIFT;
	}
	LIST_EACH(verdict, verdicts)
		if (verdict_stands(verdict) && verdict->kind <= KIND_IMPROVEMENT &&
		    (effect_is_new(verdict->effect) || effect_is_gone(verdict->effect)))
			settle_wrapper(verdict, survey);
}
