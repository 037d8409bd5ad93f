/* Fills a profile from text, a frame at a time, within the limits of schema/limits.h. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct stack_builder {
	struct profile *profile;
	LIST(uint32_t) stack;
	uint64_t total_ns;
};

enum stack_order { STACK_ROOT_FIRST, STACK_LEAF_FIRST };

/* With a new profile that has one group, without labels. */
struct stack_builder stack_builder_new(void);
void stack_builder_clear(struct stack_builder *builder);

/* Adds a frame to the stack being read. module may be NULL. -EFBIG past a limit. */
int stack_builder_push(struct stack_builder *builder, const char *name, const char *module,
		       uint32_t flags, struct error *error);
/* Adds that stack to the profile and starts the next. -EOVERFLOW or -EFBIG past a limit. */
int stack_builder_end(struct stack_builder *builder, enum stack_order order, double count,
		      double cpu_ns, struct error *error);
