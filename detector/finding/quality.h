/*
 * When more or fewer stacks are truncated or unnamed, shares move although no program changed.
 * Losing frames never raises a named function's raw share, and regaining them never lowers it.
 */
#pragma once

#include "detector/finding/survey.h"

/* Whether it is a stand-in such as [truncated], or has only an address for a name. */
bool function_is_nameless(const struct function *function);
/*
 * Whether a change of the stacks' quality between the contrast's sides can account for the effect.
 */
bool quality_explains(const struct contrast *contrast, const struct effect *effect,
		      const struct function *function);
/* Takes such candidates out of the survey, and keeps the largest as survey->quality. */
void quality_screen(struct survey *survey);
