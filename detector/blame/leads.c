#include "detector/blame/leads.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "detector/source/join.h"

/* A relative with at most this many times the cause's share is hardly a different position. */
#define SAME_POSITION 1.3
#define ROOT_SHARE 0.97
#define DISPATCHER_SHARE 0.3
#define DISPATCHER_FAN_OUT 6
#define FAN_OUT_PART 0.01
/* Shorter lines, such as a lone brace, are in every function. */
#define MIN_TELLING_LINE 8

/*
 * By kind of lead and by reach. An edit to the function that rose is 95% sure on its own; one to
 * its direct caller about 70%, since an argument can change a call's cost from a distance.
 */
static const double edit_odds[][3] = {
	[LEAD_ITSELF] = { 19, 40, 80 },		  [LEAD_WRAPPER] = { 6, 14, 24 },
	[LEAD_CALLER] = { 2.5, 10, 19 },	  [LEAD_FAR_CALLER] = { 0.25, 2.5, 12 },
	[LEAD_DISPATCHER] = { 0.05, 1.5, 8 },	  [LEAD_CALLEE] = { 8, 8, 8 },
	[LEAD_SHARED_CALLEE] = { 0.4, 0.4, 0.4 },
};
#define RENAME_ODDS 0.1

static bool is_dispatcher(const struct stack_diff *diff, const struct relative *caller,
			  double own_share)
{
	if (caller->share <= SAME_POSITION * own_share && caller->share < ROOT_SHARE)
		return false;
	return caller->share >= ROOT_SHARE * diff->all[diff->nodes.count][AFTER] ||
	       (caller->share >= DISPATCHER_SHARE &&
		stack_diff_fan_out(diff, caller->function, FAN_OUT_PART) >= DISPATCHER_FAN_OUT);
}

static void add_callers(struct lead_list *leads, const struct cause *cause,
			const struct stack_diff *diff, const struct function *functions,
			double own_share)
{
	double wrapped = 0;

	LIST_EACH(caller, &cause->relatives.callers) {
		struct lead lead = { LEAD_CALLER, &functions[caller->function],
				     &functions[caller->link], square(caller->part) };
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
		lead.weight /= MAX(steps / 2, 1);
		*LIST_ADD(leads) = lead;
	}
}

struct lead_list leads_find(const struct cause *cause, const struct stack_diff *diff,
			    const struct function *functions)
{
	struct position position = effect_position(&cause->candidate->effect);
	struct weight own = stack_diff_weigh(diff, (struct position){ position.function });
	double own_share = MAX(own.all[BEFORE], own.all[AFTER]);
	struct lead_list leads = {};
	struct lead *itself = LIST_ADD(&leads);

	*itself = (struct lead){ LEAD_ITSELF, &functions[position.function], NULL, 1 };
	LIST_EACH(callee, &cause->relatives.callees)
		if (!itself->link && callee->link == position.function && callee->part > 0.5)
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

struct calls {
	uint32_t count, loop_depth;
	bool is_edited;
};

static struct calls calls_to(const struct function_version *version, uint64_t key)
{
	struct calls calls = {};

	for (size_t i = 0; i < version->call_count; i++) {
		if (join_key(version->calls[i].name) != key)
			continue;
		calls.count++;
		calls.loop_depth = MAX(calls.loop_depth, version->calls[i].loop_depth);
		calls.is_edited |= version->calls[i].is_edited;
	}
	return calls;
}

enum reach lead_reach(const struct lead *lead, const struct function_change *change)
{
	if (!lead->link)
		return REACH_NONE;

	uint64_t key = join_key(lead->link->name);
	struct calls before = calls_to(&change->before, key), after = calls_to(&change->after, key);
	if (after.count != before.count || after.loop_depth != before.loop_depth)
		return REACH_ADDED;
	return after.is_edited || before.is_edited ? REACH_EDITED : REACH_NONE;
}

double lead_odds(const struct lead *lead, const struct function_change *change)
{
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
	const char *verb = !change->before.name ? "adds" :
			   !change->after.name	? "removes" :
			   change->is_edited	? "changes" :
						  "renames";
	enum reach reach = lead_reach(lead, change);
	struct buf text = {};

	buf_printf(&text, "%s %s", verb, lead->function->name);
	if (lead->kind == LEAD_ITSELF)
		buf_add_text(&text, change->before.name && change->after.name ? " itself" : "");
	else
		buf_printf(&text, ", %s %s", relations[lead->kind], subject);
	if (reach && change->before.name && change->after.name)
		buf_printf(&text,
			   reach == REACH_ADDED ? ", and how often it calls %s" :
						  ", at its call of %s",
			   lead->link->name);
	else if (lead->link && lead->kind != LEAD_ITSELF && change->before.name &&
		 change->after.name)
		buf_add_text(&text, ", though not at the call");
	return buf_take_text(&text);
}

bool change_is_extraction(const struct function_change *caller,
			  const struct function_change *callee)
{
	if (callee->before.name || !caller->before.name || !caller->after.name)
		return false;

	AUTO_FREE char *text = xstrdup(callee->after.text);
	size_t moved = 0, fresh = 0;
	char *rest = text;

	text_next_line(&rest);
	for (char *line; (line = text_next_line(&rest));) {
		line = text_trim(line);
		if (strlen(line) < MIN_TELLING_LINE || strstr(caller->after.text, line))
			continue;
		*(strstr(caller->before.text, line) ? &moved : &fresh) += 1;
	}
	return moved > fresh;
}
