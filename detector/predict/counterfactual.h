/*
 * Why a change is flagged: the fewest of its added calls and imports without which it would not be.
 * Each candidate is made in the source text and scored like any other change.
 */
#pragma once

#include "detector/predict/amendment.h"
#include "detector/predict/judge.h"

struct counterfactual {
	struct additions additions;
	LIST(struct amendment) amendments; /* none if no set was found that lifts the flag */
	float risk;			   /* with them */
	/* No smaller set does it; or, if there are no amendments, no set at all. */
	bool is_proven;
};

/* It parses about budget_bytes of source text at most. */
struct counterfactual counterfactual_find(const struct judge *judge,
					  const struct function_change *change,
					  size_t budget_bytes);
void counterfactual_clear(struct counterfactual *counterfactual);
