/* What happened inside one function: its lines, and which of its calls the edit reaches. */
#pragma once

#include "detector/source/changes.h"
#include "detector/source/match.h"

/* Adds a function_change to set, unless the two are the same. Either may be NULL. */
void edit_describe(const struct candidate *before, const struct candidate *after,
		   struct change_set *set);
