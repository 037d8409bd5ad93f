#include "profile/profile.h"

#include <string.h>

struct profile *profile_new(void)
{
	return xcalloc(1, sizeof(struct profile));
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	strtab_clear(&profile->strings);
	free(profile->modules.items);
	free(profile->frames.items);
	free(profile->groups.items);
	free(profile->samples.items);
	free(profile->stack_frames.items);
	free(profile->counters.items);
	idmap_clear(&profile->module_index);
	idmap_clear(&profile->frame_index);
	idmap_clear(&profile->group_index);
	idmap_clear(&profile->sample_index);
	free(profile);
}

void profile_reserve(struct profile *profile, size_t frames, size_t samples)
{
	LIST_RESERVE(&profile->frames, frames);
	LIST_RESERVE(&profile->samples, samples);
	idmap_reserve(&profile->sample_index, profile->samples.count + samples);
}

/* The position of an item equal to this one, which has no padding, or count if it is new. */
static uint32_t find_equal(struct idmap *index, const void *items, size_t count, const void *item,
			   size_t size)
{
	for (uint64_t hash = hash_bytes(item, size, 0);; hash++) {
		uint32_t at = idmap_add(index, hash, (uint32_t)count);

		if (at == count || !memcmp((const char *)items + at * size, item, size))
			return at;
	}
}

#define INTERN(list, index, item)                                                    \
	({                                                                           \
		uint32_t at_ = find_equal(index, (list)->items, (list)->count, item, \
					  sizeof(*(item)));                          \
		if (at_ == (list)->count)                                            \
			*LIST_ADD(list) = *(item);                                   \
		at_;                                                                 \
	})

uint32_t profile_add_module(struct profile *profile, const char *path, const char *build_id)
{
	struct profile_module module = { .path = strtab_add(&profile->strings, path) };

	module.build_id = strtab_add(&profile->strings, build_id);
	return INTERN(&profile->modules, &profile->module_index, &module) + 1;
}

uint32_t profile_add_frame(struct profile *profile, const struct profile_frame *frame)
{
	return INTERN(&profile->frames, &profile->frame_index, frame);
}

uint32_t profile_add_distinct_frame(struct profile *profile, const struct profile_frame *frame)
{
	*LIST_ADD(&profile->frames) = *frame;
	return (uint32_t)profile->frames.count - 1;
}

uint32_t profile_add_named_frame(struct profile *profile, const char *name)
{
	struct profile_frame frame = { .name = strtab_add(&profile->strings, name) };

	return profile_add_frame(profile, &frame);
}

uint32_t profile_add_group(struct profile *profile, const struct profile_group *group)
{
	return INTERN(&profile->groups, &profile->group_index, group);
}

static struct profile_sample *find_sample(struct profile *profile, uint32_t group,
					  const uint32_t *frames, size_t depth)
{
	size_t bytes = depth * sizeof(*frames);

	for (uint64_t hash = hash_bytes(frames, bytes, group);; hash++) {
		uint32_t at = idmap_add(&profile->sample_index, hash,
					(uint32_t)profile->samples.count);

		if (at == profile->samples.count)
			return NULL;
		struct profile_sample *sample = &profile->samples.items[at];
		if (sample->group == group && sample->depth == depth &&
		    (!depth || !memcmp(profile->stack_frames.items + sample->first, frames, bytes)))
			return sample;
	}
}

void profile_add_sample(struct profile *profile, uint32_t group, const uint32_t *frames,
			size_t depth, uint64_t count, uint64_t cpu_ns)
{
	struct profile_sample *sample = find_sample(profile, group, frames, depth);

	if (!sample) {
		sample = LIST_ADD(&profile->samples);
		*sample = (struct profile_sample){ group, (uint32_t)depth,
						   profile->stack_frames.count };
		LIST_RESERVE(&profile->stack_frames, depth);
		if (depth)
			memcpy(profile->stack_frames.items + sample->first, frames,
			       depth * sizeof(*frames));
		profile->stack_frames.count += depth;
	}
	sample->count += count;
	sample->cpu_ns += cpu_ns;
}

static struct profile_counter *find_counter(const struct profile *profile, const char *name)
{
	LIST_EACH(counter, &profile->counters)
		if (!strcmp(profile_text(profile, counter->name), name))
			return counter;
	return NULL;
}

void profile_count(struct profile *profile, const char *counter, uint64_t amount)
{
	struct profile_counter *known = find_counter(profile, counter);

	if (!known) {
		known = LIST_ADD(&profile->counters);
		known->name = strtab_add(&profile->strings, counter);
	}
	known->value += amount;
}

uint64_t profile_counter(const struct profile *profile, const char *counter)
{
	const struct profile_counter *known = find_counter(profile, counter);

	return known ? known->value : 0;
}
