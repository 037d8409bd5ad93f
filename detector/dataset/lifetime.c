#include "detector/dataset/lifetime.h"

#include <math.h>
#include <string.h>

/* A change of this much moves the bulk, and so every function's share. */
#define SWEEPING_CHANGE 0.01
/* The first suspect's function is a cause from this confidence on. */
#define CAUSE_CONFIDENCE 0.25

static bool is_named(const struct identity *identity, const char *name)
{
	for (uint32_t i = 0; name && i < identity->subject.count; i++)
		if (!strcmp(identity->functions[identity->subject.functions[i]].name, name))
			return true;
	return false;
}

/* Its change among these parts, or 0. */
static double change_among(const struct part_list *parts, const struct identity *identity)
{
	LIST_EACH(part, parts)
		for (uint32_t i = 0; i < identity->subject.count; i++)
			if (identity->functions[identity->subject.functions[i]].id ==
			    part->function)
				return part->change;
	return 0;
}

static bool is_mentioned(const struct finding *finding, const struct identity *identity)
{
	return change_among(&finding->parts, identity) || change_among(&finding->echoes, identity);
}

static bool disturbs(const struct finding *finding, const struct identity *identity)
{
	if (finding->kind == KIND_TRANSIENT || finding->is_withdrawn || finding->since ||
	    !finding->parts.count)
		return false;
	return (finding->kind != KIND_COST_SHIFT &&
		fabs(finding->parts.items->change) >= SWEEPING_CHANGE) ||
	       is_mentioned(finding, identity);
}

/* Marks the releases at which a life ends, and narrows the plan to the shifts of no release. */
static void mark_disturbances(struct plan *plan, const struct analysis *analysis,
			      const struct identity *identity, bool *ends)
{
	LIST_EACH(each, &analysis->findings) {
		const struct finding *finding = *each;

		if (finding->time < plan->from || finding->time >= plan->to ||
		    !disturbs(finding, identity))
			continue;
		if (finding->release != NO_RELEASE)
			ends[finding->release] = true;
		else if (finding->time > plan->design.time)
			plan->to = finding->time;
		else if (finding->time < plan->design.time)
			plan->from = finding->time;
	}
}

void lifetime_find(struct lifetime *out, const struct analysis *analysis,
		   const struct progress *progress, const struct plan *release_plan,
		   const struct identity *identity)
{
	const struct calendar *calendar = &analysis->calendar;
	AUTO_FREE bool *ends = xcalloc(calendar->releases.count, sizeof(*ends));
	struct plan *plan = &out->plan;

	*out = (struct lifetime){
		*release_plan, .end = calendar_release(calendar, release_plan->after)->last_seen
	};
	plan->releases = xmemdup(plan->releases,
				 calendar->releases.count * sizeof(*plan->releases));
	mark_disturbances(plan, analysis, identity, ends);

	for (uint32_t r = plan->before;
	     !ends[r] &&
	     !release_progress_changed(&progress->releases[r], identity->names[BEFORE]);) {
		r = calendar->predecessors[r];
		if (r == NO_RELEASE || calendar_release(calendar, r)->last_seen <= plan->from)
			break;
		plan->releases[r] = plan->releases[plan->before];
		out->is_extended = true;
	}
	for (uint32_t r = plan->after + 1;
	     r < calendar->releases.count && calendar_release(calendar, r)->first_seen < plan->to;
	     r++) {
		uint32_t predecessor = calendar->predecessors[r];

		if (predecessor == NO_RELEASE || plan->releases[predecessor].role != ROLE_AFTER ||
		    ends[r] ||
		    release_progress_changed(&progress->releases[r], identity->names[AFTER]))
			continue;
		plan->releases[r] = plan->releases[plan->after];
		out->is_extended = true;
		out->end = MAX(out->end, calendar_release(calendar, r)->last_seen);
	}
	out->end = MIN(out->end, plan->to);
}

void lifetime_clear(struct lifetime *lifetime)
{
	plan_clear(&lifetime->plan);
}

enum part_played lifetime_part_played(const struct analysis *analysis, uint32_t release,
				      const struct identity *identity, double change)
{
	enum part_played played = PLAYED_NONE;

	LIST_EACH(each, &analysis->findings) {
		const struct finding *finding = *each;
		const json_t *first = json_array_get(json_object_get(finding->json, "suspects"), 0);

		if (finding->release != release || finding->is_withdrawn ||
		    finding->kind == KIND_TRANSIENT)
			continue;
		if (finding->kind == KIND_COST_SHIFT && !played && is_mentioned(finding, identity))
			played = PLAYED_COST_SHIFT;
		if (finding->kind != (change > 0 ? KIND_REGRESSION : KIND_IMPROVEMENT))
			continue;
		if (change_among(&finding->parts, identity) * change > 0 ||
		    (json_get_measure(first, "confidence") >= CAUSE_CONFIDENCE &&
		     is_named(identity, json_get_text(first, "function"))))
			return PLAYED_CAUSE;
		played = is_mentioned(finding, identity) ? PLAYED_BYSTANDER : played;
	}
	return played;
}
