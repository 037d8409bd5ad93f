/* Which of a history's functions stand for a function of the source. */
#pragma once

#include "detector/shift/design.h"
#include "detector/source/changes.h"
#include "profile/function.h"

struct matching {
	const struct design *design;
	const struct function *functions; /* one for each of the history's */
	struct idmap by_key;		  /* from a join key to the first function that has it */
	uint32_t *namesakes; /* for each function the next with its key, or IDMAP_NONE */
};

struct matching matching_new(const struct design *design, const struct function *functions);
void matching_clear(struct matching *matching);

/*
 * Those whose inclusive time adds up to that of the two versions, either of which may lack a name.
 * If they are too many, the costliest.
 */
struct subject matching_subject(const struct matching *matching,
				const struct function_version *before,
				const struct function_version *after);
/* A call names only its callee's last part, so this is of the costliest function of that name. */
double matching_callee_share(const struct matching *matching, const char *name);
