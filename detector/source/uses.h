/* What the source says of a sampled function, which may not have changed. */
#pragma once

#include "detector/source/changes.h"
#include "profile/function.h"

/*
 * Sets *name to one of change->defines that the function's own text mentions at that commit, or to
 * NULL, as when the function is not found. This is a match of names, so a namesake can fool it.
 * Without sampled->file every source file of the commit is searched; the last search is kept, so
 * ask about all changes for one function before going on to the next.
 */
int source_function_uses(struct repo *repo, const char *commit, const struct function *sampled,
			 const struct outside_change *change, const char **name,
			 struct error *error);
/* These search likewise, and are false if that fails. */
bool source_function_calls(struct repo *repo, const char *commit, const struct function *sampled,
			   const struct function_version *callee);
bool source_lacks_function(struct repo *repo, const char *commit, const struct function *sampled);
