#include "detector/blame/suspects.h"

#include <string.h>

#include "base/text.h"
#include "detector/blame/inner.h"
#include "detector/source/join.h"
#include "detector/source/uses.h"
#include "schema/wire.h"

#define MAX_SUSPECTS 10
/* What no edit accounts for is this likely to be some commit's doing, and not the deploy's. */
#define UNSEEN_CAUSE 0.54
/* A commit that changes no code gets this much of another's part in that. */
#define IDLE_COMMIT_WEIGHT 0.1
/* Behind a strong lead that was edited, a farther edit that does not reach the call counts less. */
#define STRONG_ODDS 2.0
#define SHADOW 0.3
/* Just below an edit to the function itself: that one ranks first, but is not blamed. */
#define INLINED_ODDS 18.8
/* A change outside any function: to a name that the function uses, in its file, or anywhere. */
#define USED_NAME_ODDS 4.0
#define SAME_FILE_ODDS 0.1
#define OUTSIDE_ODDS 0.02
/* An edit outside the named functions of a file whose unnamed JavaScript rose. */
#define ANONYMOUS_ODDS 2.0
/* An edit to a function that what rose may lie in, among others. */
#define HOST_ODDS 0.7

struct evidence {
	double odds;
	const struct lead *lead;
	const struct function_change *change;
	const struct outside_change *outside;
	const char *used_name;
	const char *anonymous_in;  /* a path */
	const char *host, *hosted; /* functions' names */
	bool changes_code;
};

static bool only_renames(const struct source_range *range, const struct change_set *changes,
			 const struct function *function)
{
	const struct function_change *change = function ?
						       source_range_find(range, changes, function) :
						       NULL;

	return change && !change->is_edited;
}

/* For each commit its change to the function, unless a later one restored the text before it. */
static void find_edits(const struct source_range *range, const struct function *function,
		       const struct function_change **edits)
{
	for (size_t i = 0; i < range->commits.count; i++) {
		const struct function_change *edit = edits[i] =
			source_range_find(range, &range->commit_changes[i], function);

		for (size_t first = 0; edit && edit->is_edited && first < i; first++) {
			if (!edits[first] || !edits[first]->is_edited ||
			    edits[first]->before.hash != edit->after.hash)
				continue;
			while (first <= i)
				edits[first++] = NULL;
		}
	}
}

static void weigh_leads(const struct source_range *range, const struct lead_list *leads,
			struct evidence *evidence)
{
	AUTO_FREE const struct function_change **edits = xcalloc(range->commits.count,
								 sizeof(*edits));
	double shadow = 1;

	LIST_EACH(lead, leads) {
		const struct function_change *net = source_range_find(range, &range->changes,
								      lead->function);

		if (!net)
			continue;
		find_edits(range, lead->function, edits);
		for (size_t i = 0; i < range->commits.count; i++) {
			if (!edits[i] || only_renames(range, &range->commit_changes[i], lead->link))
				continue;
			double odds = lead_odds(lead, edits[i]) *
				      (lead_reach(lead, edits[i]) > REACH_DATA ? 1 : shadow);
			if (odds > evidence[i].odds)
				evidence[i] = (struct evidence){ odds, lead, edits[i] };
		}
		shadow = lead_odds(lead, net) >= STRONG_ODDS ? SHADOW : shadow;
	}
}

static bool is_prose(const char *path)
{
	return text_ends_with(path, ".md") || text_ends_with(path, ".rst") ||
	       text_starts_with(path, "doc") || text_starts_with(path, ".git");
}

/* A search that fails is no evidence, and no reason to doubt the rest. */
static const char *used_name(const struct source_range *range, const struct outside_change *outside,
			     const struct function *subject)
{
	const char *name = NULL;
	struct error ignored;

	if (subject)
		source_function_uses(range->repo, range->new->commit, subject, outside, &name,
				     &ignored);
	return name;
}

/* Debug information, which gives a frame its file, does, and so does the JVM. V8 does not. */
static bool shows_inlined(const struct function *function)
{
	return !strcmp(function->module, MODULE_JVM) ||
	       (*function->file && strcmp(function->module, MODULE_NODE) != 0);
}

/* In C a macro may hide the call, so a mention counts. In JavaScript it is mostly a variable. */
static bool may_call(const struct source_range *range, const struct function *caller,
		     const struct function_version *callee)
{
	const char *last = strchr(callee->name, 0);

	if (!strcmp(caller->module, MODULE_NODE))
		return source_function_calls(range->repo, range->new->commit, caller, callee);
	while (last > callee->name && !strchr(":.", last[-1]))
		last--;
	return used_name(range,
			 &(struct outside_change){ callee->path, true, .defines = &last,
						   .define_count = 1 },
			 caller);
}

/*
 * A callee that has no frames anywhere may be inlined, and its work then counts as the function's
 * own.
 */
static void weigh_inlined(const struct source_range *range, const struct lead_list *leads,
			  struct evidence *evidence)
{
	AUTO_CLEAR(idmap) struct idmap sampled = {};

	if (!leads->count || leads->items->link || shows_inlined(leads->items->function))
		return;
	for (size_t f = 0; f < leads->sampled_count; f++)
		idmap_add(&sampled, join_key(leads->sampled[f].name), 0);
	for (size_t i = 0; i < range->commits.count; i++) {
		LIST_EACH(change, &range->commit_changes[i].functions) {
			if (!change->after.name || !change->is_edited ||
			    evidence[i].odds >= INLINED_ODDS ||
			    idmap_get(&sampled, join_key(change->after.name)) != IDMAP_NONE)
				continue;
			if (may_call(range, leads->items->function, &change->after))
				evidence[i] = (struct evidence){
					INLINED_ODDS * leads->items->weight, .change = change
				};
		}
	}
}

static void weigh_outside(const struct source_range *range, const struct change_set *changes,
			  const struct function *subject, struct evidence *evidence)
{
	evidence->changes_code = changes->functions.count > 0;
	LIST_EACH(outside, &changes->outside) {
		if (is_prose(outside->path))
			continue;
		const char *name = used_name(range, outside, subject);
		bool is_same_file = subject && *subject->file &&
				    text_ends_with(subject->file, outside->path);
		double odds = name ? USED_NAME_ODDS : is_same_file ? SAME_FILE_ODDS : OUTSIDE_ODDS;

		if (odds > evidence->odds)
			*evidence = (struct evidence){ odds, .outside = outside,
						       .used_name = name };
		evidence->changes_code = true;
	}
}

/* A route's handler often has no definition of its own, and then little but its file is known. */
static void weigh_inner(const struct source_range *range, const struct lead *lead,
			const struct change_set *changes, struct evidence *evidence)
{
	if (lead->kind > LEAD_CALLER && lead->kind != LEAD_CALLEE)
		return;
	LIST_EACH(outside, &changes->outside)
		if (ANONYMOUS_ODDS * lead->weight > evidence->odds &&
		    inner_is_anonymous_in(range, lead->function, outside->path))
			*evidence = (struct evidence){ ANONYMOUS_ODDS * lead->weight,
						       .anonymous_in = outside->path };
	LIST_EACH(change, &changes->functions)
		if (HOST_ODDS * lead->weight > evidence->odds && change->is_edited &&
		    change->after.name && inner_may_lie_in(range, lead->function, &change->after))
			*evidence = (struct evidence){ HOST_ODDS * lead->weight,
						       .host = change->after.name,
						       .hosted = lead->function->name };
}

static char *describe(const struct evidence *evidence, const struct function *subject)
{
	if (evidence->anonymous_in)
		return xasprintf("changes %s, whose unnamed functions do this work",
				 evidence->anonymous_in);
	if (evidence->host)
		return xasprintf("changes %s, which may hold %s", evidence->host, evidence->hosted);
	if (evidence->lead && subject)
		return lead_reason(evidence->lead, evidence->change, subject->name);
	if (evidence->change && subject)
		return xasprintf("changes %s, which %s calls and may have inlined",
				 evidence->change->after.name, subject->name);
	if (evidence->used_name && subject)
		return xasprintf("changes %s in %s, which %s uses", evidence->used_name,
				 evidence->outside->path, subject->name);
	if (evidence->outside)
		return xasprintf("changes %s outside any function", evidence->outside->path);
	return xstrdup(evidence->changes_code ? "changes no function on these stacks" :
						"changes no code");
}

static char *reason_for(const struct evidence *evidence, const struct commit *commit,
			const struct function *subject)
{
	AUTO_FREE char *what = describe(evidence, subject);

	return xasprintf("%s%s", commit->is_dropped ? "is missing from this release, which " : "",
			 what);
}

static int compare_suspects(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;

	return COMPARE(b->confidence, a->confidence) ?: COMPARE(b->commit, a->commit);
}

void suspects_rank(struct suspect_list *out, struct source_range *range,
		   const struct lead_list *leads, double certainty)
{
	source_range_read_commits(range);

	AUTO_FREE struct evidence *evidence = xcalloc(range->commits.count, sizeof(*evidence));
	const struct function *subject = leads->count ? leads->items->function : NULL;
	double total = 1, weights = 0;

	*out = (struct suspect_list){};
	weigh_leads(range, leads, evidence);
	weigh_inlined(range, leads, evidence);
	LIST_EACH(lead, leads)
		for (size_t i = 0; i < range->commits.count; i++)
			weigh_inner(range, lead, &range->commit_changes[i], &evidence[i]);
	for (size_t i = 0; i < range->commits.count; i++) {
		weigh_outside(range, &range->commit_changes[i], subject, &evidence[i]);
		total += evidence[i].odds;
		weights += evidence[i].changes_code ? 1 : IDLE_COMMIT_WEIGHT;
	}
	for (size_t i = 0; i < range->commits.count; i++) {
		const struct evidence *own = &evidence[i];
		double unseen = UNSEEN_CAUSE * (own->changes_code ? 1 : IDLE_COMMIT_WEIGHT) /
				MAX(weights, 1);

		*LIST_ADD(out) =
			(struct suspect){ &range->commits.items[i],
					  certainty * (own->odds + unseen) / total,
					  reason_for(own, &range->commits.items[i], subject),
					  own->change, own->lead ? own->lead->function : NULL };
	}
	mem_sort(out->items, out->count, sizeof(*out->items), compare_suspects);
	while (out->count > MAX_SUSPECTS)
		free(out->items[--out->count].reason);
}

void suspect_list_clear(struct suspect_list *list)
{
	LIST_EACH(suspect, list)
		free(suspect->reason);
	free(list->items);
	*list = (struct suspect_list){};
}

const struct suspect *suspects_culprit(const struct suspect_list *list)
{
	return list->count && list->items->change && list->items->confidence >= BLAME_CONFIDENCE ?
		       list->items :
		       NULL;
}
