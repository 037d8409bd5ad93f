#include "detector/blame/leads.h"

#include <math.h>

#include "detector/blame/inner.h"
#include "profile/names.h"

/* A relative with at most this many times the cause's share is hardly a different position. */
#define SAME_POSITION 1.3
#define DISPATCHER_SHARE 0.3
#define DISPATCHER_FAN_OUT 6
#define FAN_OUT_PART 0.01
/* A function that hands this much of its change on to one callee is only a caller itself. */
#define HANDED_ON 0.8

/*
 * By kind of lead and by reach. An edit to the function that rose is 95% sure on its own. One to a
 * caller is never enough unless it has some bearing on the call.
 */
static const double edit_odds[][REACH_COUNT] = {
	[LEAD_ITSELF] = { 0.8, 19, 40, 80 },	       [LEAD_WRAPPER] = { 0.7, 6, 14, 24 },
	[LEAD_CALLER] = { 0.5, 2.5, 10, 19 },	       [LEAD_FAR_CALLER] = { 0.1, 0.25, 2.5, 12 },
	[LEAD_DISPATCHER] = { 0.03, 0.05, 1.5, 8 },    [LEAD_CALLEE] = { 8, 8, 8, 8 },
	[LEAD_SHARED_CALLEE] = { 0.4, 0.4, 0.4, 0.4 },
};
#define RENAME_ODDS 0.1
/* An edit around a function that is defined in another, as to another route of an app factory. */
#define SIBLING_ODDS 0.1
#define CONFINED_WEIGHT 0.02

static bool is_dispatcher(const struct stack_diff *diff, const struct relative *caller,
			  double own_share)
{
	if (caller->share <= SAME_POSITION * own_share && caller->share < ROOT_SHARE)
		return false;
	return caller->share >= ROOT_SHARE * diff->all[diff->nodes.count][AFTER] ||
	       (caller->share >= DISPATCHER_SHARE &&
		stack_diff_fan_out(diff, caller->function, FAN_OUT_PART) >= DISPATCHER_FAN_OUT);
}

/* Looks past the runtime's native frames and decorators' wrappers. NULL if there are none. */
static const struct function *find_wrapped(const struct relative_list *callers,
					   const struct relative *caller,
					   const struct function *functions)
{
	const struct function *own = &functions[caller->function];
	const struct relative *at = caller;

	if (!name_is_of_runtime(own->module))
		return NULL;
	/* With recursion, the links can go round. */
	for (size_t steps = 0; at && steps < callers->count; steps++) {
		const struct function *next = &functions[at->link];

		if (name_is_of_runtime(next->module) && !inner_is_made_elsewhere(next, own))
			return at == caller ? NULL : next;
		at = relative_list_find(callers, at->link);
	}
	return NULL;
}

static void add_callers(struct lead_list *leads, const struct cause *cause,
			const struct stack_diff *diff, const struct function *functions,
			double own_share)
{
	double wrapped = 0;

	LIST_EACH(caller, &cause->relatives.callers) {
		struct lead lead = { LEAD_CALLER, &functions[caller->function],
				     &functions[caller->link], square(caller->part),
				     find_wrapped(&cause->relatives.callers, caller, functions) };
		double steps = caller->distance - wrapped;

		if (is_dispatcher(diff, caller, own_share)) {
			lead.kind = LEAD_DISPATCHER;
		} else if (caller->share <= SAME_POSITION * own_share * caller->part &&
			   steps < 1.5) {
			lead.kind = LEAD_WRAPPER;
			wrapped = caller->distance;
		} else if (steps >= 1.5) {
			lead.kind = LEAD_FAR_CALLER;
		}
		/* No commit can be to these, so the first caller beyond them is the nearest. */
		if (function_is_foreign(lead.function) && steps < 1.5)
			wrapped = caller->distance;
		lead.weight /= MAX(steps / 2, 1);
		*LIST_ADD(leads) = lead;
	}
}

/* An edit to the function itself would show under all its callers, not under a minor one alone. */
static bool is_confined(const struct cause *cause, const struct stack_diff *diff,
			struct position position)
{
	double whole = stack_diff_weigh(diff, position).all[BEFORE];

	LIST_EACH(parent, &cause->relatives.parents) {
		double before = 0;

		EACH_DIFF_NODE(node, diff, position.function)
		if (diff->nodes.items[node->parent].function == parent->function)
			before += stack_diff_weigh_node(diff, node, position.measure).all[BEFORE];
		if (parent->part > HANDED_ON && before > 0 && before < whole / 3)
			return true;
	}
	return false;
}

struct lead_list leads_find(const struct cause *cause, const struct stack_diff *diff,
			    const struct function *functions)
{
	struct position position = effect_position(&cause->candidate->effect);
	struct weight own = stack_diff_weigh(diff, (struct position){ position.function });
	double own_share = MAX(own.all[BEFORE], own.all[AFTER]);
	struct lead_list leads = { .sampled = functions,
				   .sampled_count = diff->function_count - 1 };
	struct lead *itself = LIST_ADD(&leads);

	*itself = (struct lead){ LEAD_ITSELF, &functions[position.function], NULL,
				 is_confined(cause, diff, position) ? CONFINED_WEIGHT : 1 };
	LIST_EACH(callee, &cause->relatives.callees)
		if (!itself->link && callee->link == position.function &&
		    callee->part > HANDED_ON && !function_is_foreign(&functions[callee->function]))
			itself->link = &functions[callee->function];
	add_callers(&leads, cause, diff, functions, own_share);
	LIST_EACH(callee, &cause->relatives.callees)
		*LIST_ADD(&leads) =
			(struct lead){ callee->share <= SAME_POSITION * own_share ?
					       LEAD_CALLEE :
					       LEAD_SHARED_CALLEE,
				       &functions[callee->function], NULL,
				       square(callee->part) / MAX(callee->distance / 2, 1) };
	return leads;
}

/* Whichever of the two the edit bears on more. */
static const struct function *callee_of(const struct lead *lead,
					const struct function_change *change)
{
	return lead->wrapped && change_reach(change, lead->wrapped) >
					change_reach(change, lead->link) ?
		       lead->wrapped :
		       lead->link;
}

enum reach lead_reach(const struct lead *lead, const struct function_change *change)
{
	return lead->link ? change_reach(change, callee_of(lead, change)) : REACH_DATA;
}

double lead_odds(const struct lead *lead, const struct function_change *change)
{
	if (inner_is_spared(lead->function, change))
		return lead->weight * MIN(edit_odds[lead->kind][REACH_NONE], SIBLING_ODDS);
	return lead->weight *
	       (change->is_edited ? edit_odds[lead->kind][lead_reach(lead, change)] : RENAME_ODDS);
}

char *lead_reason(const struct lead *lead, const struct function_change *change,
		  const char *subject)
{
	static const char *const relations[] = {
		[LEAD_WRAPPER] = "which wraps",
		[LEAD_CALLER] = "which calls",
		[LEAD_FAR_CALLER] = "a distant caller of",
		[LEAD_DISPATCHER] = "which is above much else besides",
		[LEAD_CALLEE] = "which does the work of",
		[LEAD_SHARED_CALLEE] = "which is used by others besides",
	};
	static const char *const reaches[] = {
		[REACH_NONE] = ", with no visible bearing on its call of",
		[REACH_DATA] = ", and data that it passes to or gets from",
		[REACH_EDITED] = ", at its call of",
		[REACH_ADDED] = ", and how often it calls",
	};
	const char *verb = !change->before.name ? "adds" :
			   !change->after.name	? "removes" :
			   change->is_edited	? "changes" :
						  "renames";
	const struct function *callee = callee_of(lead, change);
	enum reach reach = lead_reach(lead, change);
	struct buf text = {};

	if (inner_is_spared(lead->function, change))
		return xasprintf("changes %s, but not %s inside it", change->after.name,
				 lead->function->name);
	buf_printf(&text, "%s %s", verb, lead->function->name);
	if (lead->kind == LEAD_ITSELF)
		buf_add_text(&text, change->before.name && change->after.name ? " itself" : "");
	else
		buf_printf(&text, ", %s %s", relations[lead->kind], subject);
	if (callee && change->before.name && change->after.name &&
	    !(reach == REACH_DATA && function_is_foreign(callee)))
		buf_printf(&text, "%s %s", reaches[reach], callee->name);
	return buf_take_text(&text);
}
