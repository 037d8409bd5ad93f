/* Naming the frames of generated code from a perf map, for the runtimes that have one. */
#pragma once

#include "agent/runtime/runtime.h"

struct generated_namer {
	/* What a runtime makes of an address: something of this kind in the memo, or NULL. */
	void *(*find)(struct stack_edit *edit, uint64_t address);
	enum memo_kind kind;
	/* Puts something in the place of a frame, for which that was found. */
	void (*add)(struct stack_edit *edit, const struct user_frame *frame, void *found);
};

/* Keeps the frames that are in files, and has each other replaced. */
void generated_name_frames(struct stack_edit *edit, const struct generated_namer *namer);
/* As namer->find, for an address that is met again and again, such as a call's. */
void *generated_recall(struct stack_edit *edit, const struct generated_namer *namer,
		       uint64_t address);
/* As perf_map_read, and NULL too once the sample is spent. */
char *generated_read_entry(struct stack_edit *edit, const struct perf_map_entry *entry,
			   char **more);
