/* Functions that have frames of their own, but whose source is a part of something else. */
#pragma once

#include "detector/blame/sources.h"
#include "profile/function.h"

/* Whether this is a Python function inside the changed one, and the edit is outside it. */
bool inner_is_spared(const struct function *function, const struct function_change *change);
/* Whether it stands for the unnamed functions of the JavaScript at this path in the source. */
bool inner_is_anonymous_in(const struct source_range *range, const struct function *function,
			   const char *path);
/*
 * Whether it has no definition of its own and may lie inside this one: JavaScript that is unnamed
 * or is a value in a function, or a method of an anonymous Java class.
 */
bool inner_may_lie_in(const struct source_range *range, const struct function *function,
		      const struct function_version *host);
/* Whether it is a Python function that was made in another than the caller, as by a decorator. */
bool inner_is_made_elsewhere(const struct function *function, const struct function *caller);
