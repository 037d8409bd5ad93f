/* Whether a sampled function is a given function of the source. */
#pragma once

#include "detector/source/changes.h"
#include "profile/function.h"

/* Equal for any two names that join_score could match, to index candidates by. */
uint64_t join_key(const char *name);

/* The join_key of what a call of it says: a constructor's class, an inner function's own name. */
uint64_t join_call_key(const char *name);

/*
 * 0 if they differ; otherwise higher for better evidence (file, qualifiers, parameters, line).
 * Folded profiles have no files, and profilers spell qualifiers in their own ways, so what one side
 * lacks is no mismatch. Of several sampled functions that match, those with the top score are
 * meant.
 */
int join_score(const struct function *sampled, const struct function_version *source);
/* Whether a script's function, whatever its name, lies in this source file or in what it becomes.
 */
bool join_script_is_from(const struct function *sampled, const char *path);
/* The end of such a path that the function's variant vouches for. */
const char *join_script_end(const struct function *sampled, const char *path);
