#include "detector/shift/causes.h"

#include <math.h>

#include "detector/shift/stats.h"

/* More than this are the many small effects of a few large ones. */
#define MAX_CAUSES 512
/*
 * Once part of an effect is explained, the rest must be this much of it, and this many deviations.
 */
#define MIN_LEFT_PART 0.2
#define LEFT_DEVIATIONS 4.0
/* Of positions with the same stacks, the innermost is where the time is spent. */
#define DEPTH_PREFERENCE 1e-3
#define MAX_PREFERRED_DEPTH 50
#define HOISTED_PART 0.8
/* Trees that show much more than the effect also show a cycle or the hosts' habits. */
#define TREES_REACH 1.5

struct contender {
	const struct candidate *candidate;
	struct weight weight;
	bool trees_show_it;
	bool is_out;
	double preference;
	double explained; /* by the causes so far, going by their own effects */
	double left;	  /* of its change */
};

static double both(const double shares[2])
{
	return shares[BEFORE] + shares[AFTER];
}

static double rise(const double shares[2])
{
	return shares[AFTER] - shares[BEFORE];
}

double causes_surprise(double level, double change)
{
	return square(poisson_contrast(MAX(level, 0), 1, MAX(level + change, 0), 1));
}

static double mean_depth(const struct stack_diff *diff, struct position position,
			 const struct weight *weight)
{
	double sum = 0;

	EACH_DIFF_NODE(node, diff, position.function)
	sum += node->depth * both(stack_diff_weigh_node(diff, node, position.measure).all);
	return sum ? sum / both(weight->all) : 0;
}

static struct contender contender_new(const struct stack_diff *diff,
				      const struct candidate *candidate)
{
	struct position position = effect_position(&candidate->effect);
	struct weight weight = stack_diff_weigh(diff, position);
	double shown = rise(weight.all) / candidate->effect.change;
	double depth = MIN(mean_depth(diff, position, &weight), MAX_PREFERRED_DEPTH);

	return (struct contender){
		.candidate = candidate,
		.weight = weight,
		.trees_show_it = shown > 0.5 && shown < 2,
		.preference = candidate->preference * (1 + DEPTH_PREFERENCE * depth),
		.left = candidate->effect.change,
	};
}

static double uncovered_part(const struct weight *weight)
{
	return both(weight->all) > 0 ? both(weight->uncovered) / both(weight->all) : 1;
}

/*
 * The trees compare a caller with its callee on the very same samples, so they are used if they can
 * be.
 */
static double score_of(const struct contender *contender)
{
	const struct weight *weight = &contender->weight;
	double level = contender->candidate->effect.level * uncovered_part(weight);
	double surprise = causes_surprise(level, contender->left);

	if (contender->trees_show_it)
		surprise = MIN(causes_surprise(weight->uncovered[BEFORE], rise(weight->uncovered)),
			       TREES_REACH * surprise);
	/* A given cause may lie inside another, which would leave nothing of it. */
	return contender->candidate->precedence == PRECEDENCE_GIVEN ?
		       -both(weight->all) :
		       surprise * contender->preference;
}

static struct contender *choose(struct contender *contenders, size_t count)
{
	struct contender *best = NULL;
	double best_score = 0;

	for (struct contender *contender = contenders; contender < contenders + count;
	     contender++) {
		if (contender->is_out)
			continue;
		double score = score_of(contender);
		if (!best ||
		    (COMPARE(best->candidate->precedence, contender->candidate->precedence) ?:
			     COMPARE(score, best_score)) > 0) {
			best = contender;
			best_score = score;
		}
	}
	return best;
}

/*
 * Works out what is left of a contender's change now that `taken` is covered. False if too little.
 */
static bool reassess(struct contender *contender, const struct stack_diff *diff,
		     const struct contender *taken, double min_change)
{
	const struct effect *effect = &contender->candidate->effect;
	struct weight weight = stack_diff_weigh(diff, effect_position(effect));
	double lost = both(contender->weight.uncovered) - both(weight.uncovered);
	double lost_rise = rise(contender->weight.uncovered) - rise(weight.uncovered);

	if (lost <= 1e-9 * both(weight.all))
		return true;
	double taken_rise = rise(taken->weight.uncovered);
	double overlap = taken->trees_show_it && taken_rise ? lost_rise / taken_rise :
							      lost / both(taken->weight.uncovered);
	contender->explained += taken->left * overlap;
	contender->weight = weight;

	double by_trees = contender->trees_show_it ? rise(weight.uncovered) / rise(weight.all) :
						     INFINITY;
	double part = uncovered_part(&weight) < 1e-3 ?
			      0 :
			      MIN(by_trees, 1 - contender->explained / effect->change);
	contender->left = MAX(part, 0) * effect->change;
	return contender->candidate->precedence == PRECEDENCE_GIVEN ||
	       (part >= MIN_LEFT_PART &&
		fabs(contender->left) >= MAX(min_change, MIN_RELATIVE_CHANGE * effect->level *
								 uncovered_part(&weight)) &&
		(part > 1 - MIN_LEFT_PART / 4 ||
		 fabs(contender->left) >= LEFT_DEVIATIONS * effect_deviation(effect)));
}

/* The service's own function from which the foreign code's change came, if it shows that change. */
static struct contender *hoist(struct contender *taken, struct contender *contenders, size_t count,
			       const struct stack_diff *diff, const bool *is_foreign)
{
	struct position position = effect_position(&taken->candidate->effect);
	AUTO_CLEAR(relatives) struct relatives relatives = {};

	if (!is_foreign[position.function] || taken->candidate->precedence != PRECEDENCE_CERTAIN)
		return taken;
	relatives_find(&relatives, diff, position, copysign(1, taken->left), taken->trees_show_it);
	LIST_EACH(caller, &relatives.callers) {
		if (is_foreign[caller->function] || !is_foreign[caller->link] ||
		    caller->part < HOISTED_PART)
			continue;
		for (struct contender *other = contenders; other < contenders + count; other++) {
			struct position own = effect_position(&other->candidate->effect);

			if (!other->is_out && other->candidate->precedence == PRECEDENCE_CERTAIN &&
			    own.function == caller->function && own.measure == MEASURE_INCLUSIVE &&
			    other->left / taken->left > 0.5)
				return other;
		}
		break;
	}
	return taken;
}

void causes_find(struct cause_list *out, struct stack_diff *diff,
		 const struct candidate *candidates, size_t count, const bool *is_foreign,
		 double min_change)
{
	AUTO_FREE struct contender *contenders = xcalloc(count, sizeof(*contenders));
	struct contender *taken;

	cause_list_clear(out);
	stack_diff_uncover(diff);
	for (size_t i = 0; i < count; i++)
		contenders[i] = contender_new(diff, &candidates[i]);
	while (out->count < MAX_CAUSES && (taken = choose(contenders, count))) {
		taken = hoist(taken, contenders, count, diff, is_foreign);

		const struct effect *effect = &taken->candidate->effect;
		struct cause *cause = LIST_ADD(out);

		*cause = (struct cause){ taken->candidate, taken->left ?: effect->change };
		taken->is_out = true;
		relatives_find(&cause->relatives, diff, effect_position(effect),
			       copysign(1, effect->change), taken->trees_show_it);
		stack_diff_cover(diff, effect_position(effect));
		for (struct contender *other = contenders; other < contenders + count; other++) {
			if (other->is_out || reassess(other, diff, taken, min_change))
				continue;
			other->is_out = true;
			*LIST_ADD(&cause->explained) = other->candidate;
		}
	}
}

void cause_list_clear(struct cause_list *list)
{
	LIST_EACH(cause, list) {
		relatives_clear(&cause->relatives);
		free(cause->explained.items);
	}
	free(list->items);
	*list = (struct cause_list){};
}
