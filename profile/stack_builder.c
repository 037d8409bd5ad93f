#include "profile/stack_builder.h"

#include <math.h>
#include <string.h>

#include "schema/limits.h"

struct stack_builder stack_builder_new(void)
{
	struct stack_builder builder = { .profile = profile_new() };

	profile_add_group(builder.profile, &(struct profile_group){});
	return builder;
}

void stack_builder_clear(struct stack_builder *builder)
{
	profile_free(builder->profile);
	free(builder->stack.items);
	*builder = (struct stack_builder){};
}

static bool is_too_long(const char *text)
{
	return text && strnlen(text, LIMIT_NAME_BYTES + 1) > LIMIT_NAME_BYTES;
}

int stack_builder_push(struct stack_builder *builder, const char *name, const char *module,
		       uint32_t flags, struct error *error)
{
	struct profile *profile = builder->profile;
	struct profile_frame frame = { .flags = flags };

	if (is_too_long(name) || is_too_long(module))
		return error_set(error, -EFBIG, "a name is longer than the limit of %u bytes",
				 LIMIT_NAME_BYTES);
	if (builder->stack.count == LIMIT_STACK_FRAMES)
		return error_set(error, -EFBIG, "the stack is deeper than the limit of %u frames",
				 LIMIT_STACK_FRAMES);
	frame.name = strtab_add(&profile->strings, name);
	frame.module = module && *module ? profile_add_module(profile, module, NULL) : 0;
	*LIST_ADD(&builder->stack) = profile_add_frame(profile, &frame);
	return 0;
}

static void reverse(uint32_t *frames, size_t depth)
{
	for (size_t i = 0; i < depth / 2; i++) {
		uint32_t frame = frames[i];

		frames[i] = frames[depth - 1 - i];
		frames[depth - 1 - i] = frame;
	}
}

int stack_builder_end(struct stack_builder *builder, enum stack_order order, double count,
		      double cpu_ns, struct error *error)
{
	size_t depth = builder->stack.count;

	builder->stack.count = 0;
	if (!(MAX(count, cpu_ns) + (double)builder->total_ns < (double)LIMIT_PROFILE_CPU_NS))
		return error_set(error, -EOVERFLOW, "the counts add up to over a year of CPU time");
	if (builder->profile->stack_frames.count + depth > LIMIT_PROFILE_FRAMES)
		return error_set(error, -EFBIG,
				 "the distinct stacks hold more than the limit of %u frames",
				 LIMIT_PROFILE_FRAMES);
	if (count <= 0)
		return 0;
	if (order == STACK_LEAF_FIRST)
		reverse(builder->stack.items, depth);
	builder->total_ns += (uint64_t)llround(cpu_ns);
	profile_add_sample(builder->profile, 0, builder->stack.items, depth,
			   (uint64_t)MAX(llround(count), 1), (uint64_t)llround(cpu_ns));
	return 0;
}
