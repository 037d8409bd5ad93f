#include "profile/merge.h"

static uint32_t copy_text(struct profile *into, const struct profile *from, uint32_t text)
{
	return strtab_add(&into->strings, profile_text(from, text));
}

static uint32_t copy_frame(struct profile *into, const struct profile *from,
			   struct profile_frame frame)
{
	if (frame.module) {
		const struct profile_module *module = &from->modules.items[frame.module - 1];

		frame.module = profile_add_module(into, profile_text(from, module->path),
						  profile_text(from, module->build_id));
	}
	frame.name = copy_text(into, from, frame.name);
	frame.variant = copy_text(into, from, frame.variant);
	frame.file = copy_text(into, from, frame.file);
	return profile_add_frame(into, &frame);
}

static uint32_t copy_group(struct profile *into, const struct profile *from,
			   struct profile_group group)
{
	uint32_t *texts[] = { &group.service, &group.release, &group.source, &group.build_id,
			      &group.commit };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = copy_text(into, from, *texts[i]);
	return profile_add_group(into, &group);
}

static void merge_samples(struct profile *into, const struct profile *from)
{
	AUTO_FREE uint32_t *frames = xcalloc(from->frames.count, sizeof(*frames));
	AUTO_FREE uint32_t *groups = xcalloc(from->groups.count + 1, sizeof(*groups));
	LIST(uint32_t) stack = {};

	for (size_t i = 0; i < from->frames.count; i++)
		frames[i] = copy_frame(into, from, from->frames.items[i]);
	for (size_t i = 0; i < from->groups.count; i++)
		groups[i] = copy_group(into, from, from->groups.items[i]);
	LIST_EACH(sample, &from->samples) {
		stack.count = 0;
		for (size_t i = 0; i < sample->depth; i++)
			*LIST_ADD(&stack) = frames[profile_stack(from, sample)[i]];
		profile_add_sample(into, groups[sample->group], stack.items, stack.count,
				   sample->count, sample->cpu_ns);
	}
	free(stack.items);
}

void profile_merge(struct profile *into, const struct profile *from)
{
	int64_t end_ns = MAX(into->start_ns + into->duration_ns,
			     from->start_ns + from->duration_ns);

	if (from->start_ns) {
		into->start_ns = MIN(into->start_ns ?: INT64_MAX, from->start_ns);
		into->duration_ns = end_ns - into->start_ns;
	}
	into->host = into->host ?: copy_text(into, from, from->host);
	into->period_ns = into->period_ns ?: from->period_ns;
	LIST_EACH(counter, &from->counters)
		profile_count(into, profile_text(from, counter->name), counter->value);
	merge_samples(into, from);
}
