#include "collector/slices.h"

#include <endian.h>
#include <string.h>

#include "base/integer.h"
#include "profile/calltree_codec.h"
#include "schema/wire.h"

/*
 * Agents weigh each sample by its own random period. Kept to the nanosecond, that noise would take
 * three quarters of the disk, so weights are rounded, without bias, to this part of a period.
 */
#define UNITS_PER_PERIOD 2

enum stack_mark { MARK_TRUNCATED = 1, MARK_UNNAMED = 2 };

struct growing_slice {
	struct calltree *tree;
	struct buf marks; /* of the stack that ends at each node, up to the last with any */
	uint64_t unit_ns; /* divides every weight so far */
};

/* The functions that stand for missing knowledge. */
struct gaps {
	uint64_t truncated, incomplete, unknown, node, jvm;
};

static void add_sample(struct growing_slice *slice, struct naming *naming,
		       const struct profile_sample *sample, const struct gaps *gaps)
{
	size_t depth;
	const struct naming_step *steps = naming_stack(naming, sample, &depth);
	uint32_t node = CALLTREE_ROOT;
	uint8_t marks = 0;

	for (size_t i = 0; i < depth; i++) {
		uint64_t function = steps[i].function;

		node = calltree_child(slice->tree, node, function);
		if (function == gaps->truncated || function == gaps->incomplete)
			marks |= MARK_TRUNCATED;
		if (function == gaps->unknown || function == gaps->node || function == gaps->jvm ||
		    steps[i].flags & FRAME_FLAG_UNNAMED)
			marks |= MARK_UNNAMED;
	}
	slice->tree->nodes.items[node].self_ns += sample->cpu_ns;
	slice->unit_ns = integer_gcd(slice->unit_ns, sample->cpu_ns);
	if (!marks)
		return;
	while (slice->marks.size <= node)
		buf_add_u8(&slice->marks, 0);
	slice->marks.data[node] |= marks;
}

/*
 * Weights that are whole periods, as those of other profilers are, stay exact. The phase
 * comes from the window's id, so every collector rounds a window alike.
 */
static void round_weights(struct growing_slice *slice, int64_t period_ns, uint64_t phase)
{
	uint64_t unit_ns = (uint64_t)MAX(period_ns, 0) / UNITS_PER_PERIOD;

	if (unit_ns && slice->unit_ns % (uint64_t)period_ns)
		calltree_round(slice->tree, unit_ns, phase);
}

static void finish_slice(struct growing_slice *grown, struct slice *slice)
{
	LIST_EACH(node, &grown->tree->nodes)
		slice->cpu_ns += node->self_ns;
	for (size_t i = 0; i < grown->marks.size; i++) {
		uint64_t self_ns = grown->tree->nodes.items[i].self_ns;

		slice->truncated_ns += grown->marks.data[i] & MARK_TRUNCATED ? self_ns : 0;
		slice->unnamed_ns += grown->marks.data[i] & MARK_UNNAMED ? self_ns : 0;
	}
	calltree_encode(grown->tree, &slice->tree);
	calltree_free(grown->tree);
	buf_clear(&grown->marks);
}

void slices_fill(struct window *window, struct naming *naming, const uint32_t *slice_of_group)
{
	AUTO_FREE struct growing_slice *grown = xcalloc(window->slices.count, sizeof(*grown));
	const struct profile *profile = naming->profile;
	struct gaps gaps = { function_id(FRAME_TRUNCATED, ""), function_id(FRAME_INCOMPLETE, ""),
			     function_id(FRAME_UNKNOWN, ""),
			     function_id(FRAME_NODE_WITHOUT_FLAGS, ""),
			     function_id(FRAME_JVM_WITHOUT_FLAGS, "") };

	for (size_t i = 0; i < window->slices.count; i++)
		grown[i].tree = calltree_new();
	if (window->slices.count == 1)
		calltree_reserve(grown->tree, 2 * naming->steps.count, profile->samples.count);
	LIST_EACH(sample, &profile->samples) {
		uint32_t at = slice_of_group[sample->group];

		add_sample(&grown[at], naming, sample, &gaps);
		window->slices.items[at].samples += sample->count;
	}
	for (size_t i = 0; i < window->slices.count; i++) {
		round_weights(&grown[i], profile->period_ns,
			      hash_bytes(&window->id, sizeof(window->id), i));
		finish_slice(&grown[i], &window->slices.items[i]);
	}
}

void window_clear(struct window *window)
{
	LIST_EACH(slice, &window->slices) {
		buf_clear(&slice->tree);
		free(slice->new_functions.items);
	}
	free(window->slices.items);
	free(window->build_ids.items);
	*window = (struct window){};
}

static uint64_t hash_number(uint64_t number, uint64_t seed)
{
	return hash_bytes(&(uint64_t){ htole64(number) }, sizeof(number), seed);
}

static uint64_t hash_frame(const struct profile *profile, const struct profile_frame *frame)
{
	uint64_t hash = hash_text(profile_text(profile, frame->name), frame->offset);

	if (frame->name || !frame->module)
		return hash;
	return hash_text(profile_text(profile, profile->modules.items[frame->module - 1].build_id),
			 hash);
}

/* Neither the order of the stacks nor the symbols that are known at the time play a part. */
struct hash128 slices_content_id(const struct profile *profile, uint64_t labels)
{
	AUTO_FREE uint64_t *frame_hashes = xcalloc(profile->frames.count, sizeof(*frame_hashes));
	AUTO_CLEAR(buf) struct buf bytes = {};
	uint64_t stacks = 0;

	for (size_t i = 0; i < profile->frames.count; i++)
		frame_hashes[i] = hash_frame(profile, &profile->frames.items[i]);
	LIST_EACH(sample, &profile->samples) {
		const struct profile_group *group = &profile->groups.items[sample->group];
		const uint32_t *frames = profile_stack(profile, sample);
		uint64_t hash = hash_text(profile_text(profile, group->service), sample->cpu_ns);

		hash = hash_text(profile_text(profile, group->release), hash);
		for (size_t i = 0; i < sample->depth; i++)
			hash = hash_number(frame_hashes[frames[i]], hash);
		stacks += hash;
	}
	buf_add_u64(&bytes, stacks);
	buf_add_u64(&bytes, labels);
	return hash_wide(bytes.data, bytes.size, 0);
}
