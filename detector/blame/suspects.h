/* Ranks the commits of a range by how likely each is to have caused a change. */
#pragma once

#include "detector/blame/leads.h"
#include "detector/blame/sources.h"

/* From this confidence on, a commit is blamed. */
#define BLAME_CONFIDENCE 0.5

struct suspect {
	const struct commit *commit;
	double confidence; /* they add up to less than 1 */
	char *reason;
	/*
	 * The edit that points to it, and the sampled function that was edited. Either may be NULL.
	 */
	const struct function_change *change;
	const struct function *function;
};

struct suspect_list {
	struct suspect *items; /* the likeliest first */
	size_t count, capacity;
};

/*
 * certainty is the probability that the range holds the cause at all. Without leads, every commit
 * is doubtful. The list is empty if the range has a problem, and lives no longer than the range.
 */
void suspects_rank(struct suspect_list *out, struct source_range *range,
		   const struct lead_list *leads, double certainty);
void suspect_list_clear(struct suspect_list *list);
/* The first suspect if it is blamed for an edit, or else NULL. */
const struct suspect *suspects_culprit(const struct suspect_list *list);
