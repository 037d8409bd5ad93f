#include "detector/finding/fold.h"

#include <math.h>

#include "base/text.h"
#include "detector/blame/foreign.h"

/* A change this large disturbs caches, heaps and queues, and so many other functions a little. */
#define MAJOR_CHANGE 0.02
#define SWEEPING_CHANGE 0.25
#define MINOR_PART 0.2
/* Findings of one kind from one comparison, not counting those that a commit is blamed for. */
#define MAX_UNBLAMED 3

enum authorship authorship_of(const struct verdict *a, const struct verdict *b)
{
	const struct suspect *one = suspects_culprit(&a->suspects),
			     *other = suspects_culprit(&b->suspects);

	return !one || !other		    ? AUTHORS_UNKNOWN :
	       one->commit == other->commit ? AUTHORS_SAME :
					      AUTHORS_DIFFER;
}

void fold_into(struct verdict *verdict, struct verdict *into, const char *relation)
{
	verdict->folded_into = into;
	verdict->relation = relation;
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

/*
 * Beside so large a regression the bulk is a poor yardstick, and a slight gain is no achievement.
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
