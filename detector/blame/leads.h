/*
 * The functions whose edits could have caused a change, and how much an edit to each would prove.
 */
#pragma once

#include "detector/blame/reach.h"
#include "detector/shift/causes.h"
#include "profile/function.h"

enum lead_kind {
	LEAD_ITSELF,
	LEAD_WRAPPER, /* a caller that does little else */
	LEAD_CALLER,  /* the nearest one beyond the wrappers */
	LEAD_FAR_CALLER,
	LEAD_DISPATCHER, /* is above everything, like main or an event loop */
	LEAD_CALLEE,	 /* that is called mostly from here */
	LEAD_SHARED_CALLEE,
};

struct lead {
	enum lead_kind kind;
	const struct function *function;
	const struct function *link; /* the call of it that the change went through; may be NULL */
	double weight;		     /* 1 if all the change passes through it and it is near */
	/* What the source may call instead, if the link is a runtime's own or a decorator's. */
	const struct function *wrapped;
};

struct lead_list {
	struct lead *items; /* the function itself, its callers from the nearest, its callees */
	size_t count, capacity;
	const struct function *sampled; /* all that have frames */
	size_t sampled_count;
};

/* functions has one for each of the history's. The caller frees the items. */
struct lead_list leads_find(const struct cause *cause, const struct stack_diff *diff,
			    const struct function *functions);

/*
 * How far an edit bears on the lead's link. Without one, it is the function's own work that moved.
 */
enum reach lead_reach(const struct lead *lead, const struct function_change *change);
/* The odds that this edit is the cause, against "nothing that the stacks show". */
double lead_odds(const struct lead *lead, const struct function_change *change);
/* One sentence, for the caller to free. subject is the function that moved. */
char *lead_reason(const struct lead *lead, const struct function_change *change,
		  const char *subject);
