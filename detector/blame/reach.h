/* What the text of an edit says about its effect on the functions that it calls. */
#pragma once

#include "detector/blame/foreign.h"
#include "detector/source/changes.h"

enum reach {
	REACH_NONE,
	REACH_DATA,   /* a changed line has a name that the call's own line has too */
	REACH_EDITED, /* the call changed, or a condition around it */
	REACH_ADDED,  /* it is made in more or fewer places, or loops */
	REACH_COUNT,
};

enum reach change_reach(const struct function_change *change, const struct function *callee);
/* Whether the callee is new and made of lines that the caller lost. */
bool change_is_extraction(const struct function_change *caller,
			  const struct function_change *callee);
