/* What production knows of the functions that a change touches. */
#pragma once

#include "base/json.h"
#include "detector/predict/shape.h"
#include "detector/source/changes.h"

struct production;

/* top is the answer of `stackshift top`, which it keeps a reference to. */
struct production *production_new(json_t *top);
void production_free(struct production *production);
DEFINE_AUTO(production, struct production, production_free)

/* These mirror the data set's gcpu_before and new_callees_gcpu. What was not sampled costs 0. */
double production_gcpu(const struct production *production, const struct function_change *change);
double production_new_callees_gcpu(const struct production *production,
				   const struct shape shapes[2]);
