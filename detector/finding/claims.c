#include "detector/finding/claims.h"

#include <math.h>

#include "detector/finding/life.h"

/* Findings that predict this much of an effect account for it. */
#define ACCOUNTED_PART 0.33
#define UNDONE_PART 0.8
#define UNDONE_DOUBT 1e-3

bool claims_is_own(const struct survey *survey, const struct finding *finding)
{
	if (finding->since || survey->design.is_drift)
		return finding->since && survey->design.is_drift && !finding->ended &&
		       finding->time > survey->plan->from;
	if (survey_is_of_release(survey))
		return finding->release == survey->plan->after;
	return finding->release == NO_RELEASE &&
	       llabs(finding->time - survey->design.time) < survey->design.hold_s;
}

static double change_of(const struct part_list *parts, const struct finding_part *wanted)
{
	LIST_EACH(part, parts)
		if (part->function == wanted->function && part->measure == wanted->measure)
			return part->change;
	return 0;
}

static void add_claim(struct survey *survey, const struct effect *effect, struct claim claim)
{
	struct candidate *slot = survey_candidate_for(survey, effect);

	if (slot->tag)
		return;

	struct claim *tag = ARENA_NEW(&survey->claims, struct claim, 1);
	*tag = claim;
	*slot = (struct candidate){ *effect, 1, PRECEDENCE_GIVEN, tag };
}

/*
 * The change that the findings of the given kinds, as a bit set, predict. The effect's sides may
 * end at other shifts, so exposure is taken between those.
 */
static double predicted_for(struct survey *survey, const struct finding_part *part,
			    const struct effect *effect, unsigned kinds)
{
	double change = 0, exposures[2];

	LIST_EACH(finding, &survey->analysis->findings) {
		double own = change_of(&(*finding)->parts, part) ?:
				     change_of(&(*finding)->echoes, part);

		if (!own || claims_is_own(survey, *finding) || !(kinds >> (*finding)->kind & 1))
			continue;
		finding_exposure(*finding, &survey->analysis->calendar, &survey->design,
				 effect->from, effect->to, exposures);
		change += (exposures[AFTER] - exposures[BEFORE]) * own;
	}
	return change;
}

static bool may_show(const struct survey *survey, const struct finding *finding)
{
	double exposures[2];

	if (finding->time >= survey->plan->to && !finding->since)
		return false;
	if (finding->ended)
		return finding->ended > survey->plan->from;
	finding_exposure(finding, &survey->analysis->calendar, &survey->design, INT64_MIN,
			 INT64_MAX, exposures);
	return (finding->since || MIN(exposures[BEFORE], exposures[AFTER]) < 1) &&
	       MAX(exposures[BEFORE], exposures[AFTER]) > 0;
}

/* A caller shows a known change faintly, so its sides may not end there although the cause's do. */
static void drop_echoes(struct survey *survey)
{
	size_t kept = 0;

	LIST_EACH(candidate, &survey->candidates) {
		struct position position = effect_position(&candidate->effect);
		struct finding_part part = {
			survey->design.history->functions.items[position.function].id,
			position.measure
		};

		if (candidate->tag || predicted_for(survey, &part, &candidate->effect, ~0u) /
						      candidate->effect.change <
					      ACCOUNTED_PART)
			survey->candidates.items[kept++] = *candidate;
	}
	survey->candidates.count = kept;
}

void claims_add(struct survey *survey)
{
	struct effect effect;
	bool shows_any = false;

	LIST_EACH(finding, &survey->analysis->findings)
		if (claims_is_own(survey, *finding) && (*finding)->parts.count &&
		    survey_measure_part(survey, (*finding)->parts.items, &effect))
			add_claim(survey, &effect, (struct claim){ *finding, true });
	LIST_EACH(finding, &survey->analysis->findings) {
		if (claims_is_own(survey, *finding) || !may_show(survey, *finding))
			continue;
		shows_any = true;
		LIST_EACH(part, &(*finding)->parts)
			if (survey_measure_part(survey, part, &effect) &&
			    effect.doubt < LIKELY_DOUBT &&
			    predicted_for(survey, part, &effect, ~0u) / effect.change >=
				    ACCOUNTED_PART)
				add_claim(survey, &effect, (struct claim){ *finding });
	}
	if (shows_any)
		drop_echoes(survey);
}

static bool moved_against(const struct survey *survey, const struct finding_part *part)
{
	LIST_EACH(effect, &survey->effects)
		if (survey->design.history->functions.items[effect_position(effect).function].id ==
			    part->function &&
		    effect->change * part->change < 0)
			return true;
	return false;
}

/* Either this change takes it back, or it is the last of several that did. */
static bool is_taken_back(const struct survey *survey, const struct finding *finding,
			  const struct effect *effect)
{
	double change = finding->parts.items->change;
	/* The finding changed the whole that shares are parts of. */
	double undone = -effect->change * (1 + change) / change;
	double before = json_get_measure(finding->json, "share_before"),
	       after = json_get_measure(finding->json, "share_after");
	double now = design_share(&survey->design, effect_position(effect).function,
				  MEASURE_INCLUSIVE, ROLE_AFTER, effect->from, effect->to);

	return undone > 1 - UNDONE_PART &&
	       (undone + effect_deviation(effect) / fabs(change) >= UNDONE_PART ||
		(after - now) / (after - before) >= UNDONE_PART);
}

bool claims_is_undone(struct survey *survey, const struct finding *finding)
{
	const struct finding_part *part = finding->parts.items;
	enum finding_kind opposite = finding->kind == KIND_REGRESSION ? KIND_IMPROVEMENT :
									KIND_REGRESSION;
	struct effect effect;

	if (finding->kind > KIND_IMPROVEMENT || !finding->parts.count || finding->ended ||
	    finding->time >= survey->design.time || survey->design.is_drift ||
	    !moved_against(survey, part))
		return false;

	AUTO_FREE bool *lineage = xcalloc(survey->analysis->calendar.releases.count,
					  sizeof(*lineage));
	if (survey_is_of_release(survey) && finding->release != NO_RELEASE) {
		calendar_mark_lineage(&survey->analysis->calendar, finding->release, true, lineage);
		if (!lineage[survey->plan->after])
			return false;
	}
	return survey_measure_part(survey, part, &effect) && effect.doubt < UNDONE_DOUBT &&
	       !effect.objection && !effect.went_back && is_taken_back(survey, finding, &effect) &&
	       predicted_for(survey, part, &effect, ~(1u << opposite)) / effect.change <
		       ACCOUNTED_PART;
}
