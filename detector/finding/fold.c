#include "detector/finding/fold.h"

#include <math.h>

#include "base/text.h"
#include "detector/blame/foreign.h"
#include "detector/shift/moves.h"

/* What is left after a move must be this many deviations, and this much of what moved. */
#define LEFT_DEVIATIONS 4.0
#define LEFT_PART 0.05
/* A change this large disturbs caches, heaps and queues, and so many other functions a little. */
#define MAJOR_CHANGE 0.02
#define SWEEPING_CHANGE 0.25
#define MINOR_PART 0.2
/* Findings of one kind from one comparison, not counting those that a commit is blamed for. */
#define MAX_UNBLAMED 3

static enum authorship authorship_of(const struct verdict *a, const struct verdict *b)
{
	const struct suspect *one = suspects_culprit(&a->suspects),
			     *other = suspects_culprit(&b->suspects);

	return !one || !other		    ? AUTHORS_UNKNOWN :
	       one->commit == other->commit ? AUTHORS_SAME :
					      AUTHORS_DIFFER;
}

static bool is_left(const struct verdict *verdict, const struct verdict *partner, double min_delta)
{
	double deviation = hypot(effect_deviation(verdict->effect),
				 effect_deviation(partner->effect));
	double moved = fabs(verdict->cause->change - verdict->change);

	return fabs(verdict->change) >=
	       MAX(min_delta, MAX(LEFT_DEVIATIONS * deviation, LEFT_PART * moved));
}

static void fold_into(struct verdict *verdict, struct verdict *into, const char *relation)
{
	verdict->folded_into = into;
	verdict->relation = relation;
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
		const struct function_change *caller = change_set_find(
			&rise->range->changes, &survey->functions[parent->function]);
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

void fold_moves(struct verdict_list *verdicts, struct survey *survey)
{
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

static bool has_collector(const struct relative_list *relatives, const struct survey *survey)
{
	LIST_EACH(relative, relatives)
		if (relative->part > 0.5 &&
		    function_is_collector(&survey->functions[relative->function]))
			return true;
	return false;
}

/* Go's collector also keeps its scheduler busy, on stacks that have no frame of the program. */
static bool is_collection(const struct verdict *verdict, const struct survey *survey)
{
	const struct relatives *relatives = &verdict->cause->relatives;
	bool is_all_runtime = true;

	LIST_EACH(function, &relatives->path) {
		if (function_is_collector(&survey->functions[*function]))
			return true;
		is_all_runtime &= text_starts_with(survey->functions[*function].name, "runtime.");
	}
	return is_all_runtime || has_collector(&relatives->callers, survey) ||
	       has_collector(&relatives->callees, survey);
}

static const char *relation_of(const struct verdict *verdict, const struct verdict *other,
			       const struct survey *survey)
{
	bool is_blamed = suspects_culprit(&verdict->suspects),
	     is_smaller = other < verdict || other->finding;

	if (!is_blamed && is_collection(verdict, survey) && !is_collection(other, survey))
		return "garbage_collection";
	if (is_smaller && authorship_of(verdict, other) == AUTHORS_SAME)
		return "same_commit";
	if (!is_blamed && fabs(other->change) >= MAJOR_CHANGE &&
	    fabs(verdict->change) < MINOR_PART * fabs(other->change))
		return "minor";
	return NULL;
}

static bool are_peers(const struct verdict *a, const struct verdict *b)
{
	return a != b && verdict_stands(a) && verdict_stands(b) && a->kind == b->kind &&
	       a->release == b->release && a->change * b->change > 0;
}

/* Beside so large a regression the bulk is a poor yardstick, and a slight gain is no achievement.
 */
static void fold_slight_gains(struct verdict_list *verdicts)
{
	struct verdict *largest = verdicts->items;

	LIST_EACH(verdict, verdicts)
		if (verdict_stands(verdict) && !verdict->finding &&
		    verdict->kind == KIND_IMPROVEMENT && verdict_stands(largest) &&
		    largest->change >= SWEEPING_CHANGE &&
		    -verdict->change < MINOR_PART * largest->change)
			fold_into(verdict, largest, "minor");
}

void fold_companions(struct verdict_list *verdicts, const struct survey *survey)
{
	fold_slight_gains(verdicts);
	LIST_EACH(verdict, verdicts) {
		struct verdict *largest = NULL;
		size_t unblamed = 0;

		LIST_EACH(other, verdicts) {
			const char *relation = !verdict->finding && are_peers(verdict, other) ?
						       relation_of(verdict, other, survey) :
						       NULL;

			if (relation)
				fold_into(verdict, other, relation);
			if (!are_peers(verdict, other) || (other > verdict && !other->finding))
				continue;
			largest = largest ?: other;
			unblamed += !suspects_culprit(&other->suspects);
		}
		if (verdict_stands(verdict) && !verdict->finding && unblamed >= MAX_UNBLAMED &&
		    !suspects_culprit(&verdict->suspects))
			fold_into(verdict, largest, "minor");
	}
	LIST_EACH(verdict, verdicts)
		while (verdict->folded_into && verdict->folded_into->folded_into)
			verdict->folded_into = verdict->folded_into->folded_into;
}
