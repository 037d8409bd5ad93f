/* Is a candidate release no worse than its baseline, as far as the data so far can tell? */
#pragma once

#include "base/json.h"
#include "detector/detector.h"

struct gate_query {
	const char *service, *baseline, *candidate;
	double tolerance;		 /* the rise in a function's share that is let through */
	struct detector_options options; /* min_delta plays no part */
};

/* Only reads. docs/detection.md describes the answer. -ENOENT for a name that was never seen. */
int gate_judge(struct store *store, const struct gate_query *query, json_t **out,
	       struct error *error);
