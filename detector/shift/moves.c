#include "detector/shift/moves.h"

#include <math.h>

/*
 * A function may keep this much of its share and still count as gone, as when inlined in most
 * places.
 */
#define RESIDUE 0.1
#define BALANCED 0.75
#define MOSTLY 0.6
#define COUSIN_DISTANCE 2.5

bool effect_is_new(const struct effect *effect)
{
	return effect_share(effect, BEFORE) < RESIDUE * effect_share(effect, AFTER);
}

bool effect_is_gone(const struct effect *effect)
{
	return effect_share(effect, AFTER) < RESIDUE * effect_share(effect, BEFORE);
}

static uint32_t function_of(const struct cause *cause)
{
	return effect_position(&cause->candidate->effect).function;
}

/* How much of the inner cause's change lies directly under the outer, and is matched by its own. */
static double shared_with_caller(const struct cause *outer, const struct cause *inner)
{
	const struct relative *parent = relative_list_find(&inner->relatives.parents,
							   function_of(outer));

	return parent ? MIN(fabs(outer->change), parent->part * fabs(inner->change)) : 0;
}

static double shared_as_siblings(const struct cause *a, const struct cause *b)
{
	double shared = 0;

	LIST_EACH(parent, &a->relatives.parents) {
		const struct relative *same = relative_list_find(&b->relatives.parents,
								 parent->function);

		shared += same ? MIN(parent->part * fabs(a->change), same->part * fabs(b->change)) :
				 0;
	}
	return shared;
}

static bool do_same_work(const struct cause *a, const struct cause *b)
{
	LIST_EACH(callee, &a->relatives.callees) {
		const struct relative *same = relative_list_find(&b->relatives.callees,
								 callee->function);

		if (callee->part >= MOSTLY &&
		    ((same && same->part >= MOSTLY) || callee->function == function_of(b)))
			return true;
	}
	return false;
}

static bool are_cousins(const struct cause *a, const struct cause *b)
{
	LIST_EACH(caller, &a->relatives.callers) {
		const struct relative *same = relative_list_find(&b->relatives.callers,
								 caller->function);

		if (same && MAX(caller->distance, same->distance) < COUSIN_DISTANCE &&
		    MIN(caller->part, same->part) >= MOSTLY)
			return true;
	}
	return false;
}

bool move_is_plausible(const struct cause *rise, const struct cause *fall,
		       enum authorship authorship)
{
	double smaller = MIN(rise->change, -fall->change),
	       larger = MAX(rise->change, -fall->change);
	bool is_new = effect_is_new(&rise->candidate->effect),
	     is_gone = effect_is_gone(&fall->candidate->effect);
	bool is_balanced = smaller >= BALANCED * larger;
	bool are_siblings = shared_as_siblings(rise, fall) >= MOSTLY * smaller ||
			    (!rise->relatives.parents.count && !fall->relatives.parents.count);
	bool is_extracted = shared_with_caller(fall, rise) >= MOSTLY * smaller;
	bool is_inlined = shared_with_caller(rise, fall) >= MOSTLY * smaller;

	/* The stacks alone show a rename, whatever else was edited nearby. */
	if (is_new && is_gone && are_siblings && is_balanced)
		return true;
	if (authorship == AUTHORS_DIFFER)
		return false;
	if (authorship == AUTHORS_SAME && (is_new || is_gone || are_siblings || is_extracted ||
					   is_inlined || are_cousins(rise, fall)))
		return true;
	if (are_siblings || is_extracted || is_inlined)
		return is_balanced || (is_new && is_gone);
	return (is_balanced || is_new || is_gone) &&
	       (do_same_work(rise, fall) || do_same_work(fall, rise));
}
