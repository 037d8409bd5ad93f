/* A finding's JSON. docs/detection.md describes the fields. */
#pragma once

#include "detector/finding/verdicts.h"

/* What the JSON is made from. A verdict's cause may be NULL, and then it has no path. */
struct report {
	struct survey *survey;
	const struct verdict *verdict;
	const struct verdict_list *others; /* of which some may be folded into it */
	const char *pattern;		   /* "step", "drift", "slowdown" or "stack_quality" */
};

/* All but what finding_settle adds. */
int report_write(const struct report *report, const struct finding *finding, json_t **out,
		 struct error *error);
