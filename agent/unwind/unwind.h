/* From a sample's registers and copied stack to the addresses of its user frames. */
#pragma once

#include "agent/kernel/sample.h"
#include "agent/limits.h"
#include "agent/process/mappings.h"

struct user_frame {
	const struct mapping *mapping; /* NULL for an address in no readable file */
	uint64_t offset, function_start;
	uint64_t address, stack_pointer, frame_pointer;
	bool is_generated;		   /* the address is executable, and in no file */
	bool is_frameless;		   /* the frame pointer is its caller's */
	struct runtime_function *function; /* instead of all that, once a runtime has named it */
};

enum stack_end { STACK_COMPLETE, STACK_TRUNCATED, STACK_INCOMPLETE };

struct user_stack {
	size_t depth;
	enum stack_end end;
	bool has_unmapped_address; /* the mappings may be out of date */
	bool has_guess;		   /* a caller was found by searching the stack */
	/*
	 * When checking against libunwind: the steps compared, and those that came out otherwise.
	 */
	size_t steps_checked, steps_differing;
	struct user_frame frames[AGENT_MAX_USER_FRAMES]; /* the leaf first */
};

struct unwinder;

struct unwinder *unwinder_new(bool check_with_libunwind);
void unwinder_free(struct unwinder *unwinder);
DEFINE_AUTO(unwinder, struct unwinder, unwinder_free)

/* The result is valid until the next call, and while the mappings stay as they are. */
const struct user_stack *unwinder_walk(struct unwinder *unwinder, const struct sample *sample,
				       const struct mappings *mappings);
