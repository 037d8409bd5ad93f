/*
 * What a survey's causes come to: each with its release and suspects, and folded to one a finding.
 */
#pragma once

#include "detector/blame/suspects.h"
#include "detector/finding/survey.h"

struct verdict {
	const struct cause *cause;
	const struct effect *effect;
	struct finding *finding; /* that it repeats; NULL if it is new */
	enum finding_kind kind;
	double change; /* less what only moved */
	uint32_t release;
	double certainty;	    /* that the range holds the cause */
	struct source_range *range; /* NULL without releases to compare */
	struct suspect_list suspects;

	struct verdict *folded_into; /* NULL if it is a finding */
	const char *relation;	     /* to that one */
	struct verdict *moved_to;    /* for a fall, the first cost shift that it paid for */
	bool is_dropped; /* too weak, or another finding's; it can still be half of a move */
};

struct verdict_list {
	struct verdict *items; /* the largest first */
	size_t count, capacity;
};

/* The list lives no longer than the survey and the analysis' source ranges. */
void verdicts_reach(struct verdict_list *out, struct survey *survey);
void verdict_list_clear(struct verdict_list *list);

static inline bool verdict_stands(const struct verdict *verdict)
{
	return !verdict->folded_into && !verdict->is_dropped;
}

/* Whether the verdicts put this function's change down to a cost that only moved. */
bool verdicts_excuse(const struct verdict_list *list, uint32_t function);
/* The same for any part of its change. */
bool verdicts_involve_move(const struct verdict_list *list, uint32_t function);
