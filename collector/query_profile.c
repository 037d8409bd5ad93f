#include "collector/query_profile.h"

#include <math.h>

#include "base/clock.h"
#include "schema/limits.h"
#include "store/samples.h"

static void add_cells(void *context, const struct cell *cells, size_t count)
{
	struct stack_totals *totals = context;

	for (const struct cell *cell = cells; cell < cells + count; cell++) {
		totals->start = MIN(totals->start, cell->start);
		totals->end = MAX(totals->end, cell->end);
		totals->cpu_ns += (double)cell->cpu_ns;
		totals->samples += (double)cell->samples;
	}
}

static uint32_t add_function(struct profile *profile, const struct function *function)
{
	struct profile_frame frame = {
		.module = *function->module ? profile_add_module(profile, function->module, "") : 0,
		.name = strtab_add(&profile->strings, function->name),
		.variant = strtab_add(&profile->strings, function->variant),
		.file = strtab_add(&profile->strings, function->file),
		.line = function->line,
		.flags = function->flags,
	};

	return profile_add_frame(profile, &frame);
}

/* Sets the frame of each node but the root. */
static int add_frames(struct profile *profile, struct store *store, const struct calltree *tree,
		      uint32_t *frames, struct error *error)
{
	AUTO_FREE uint64_t *ids = xcalloc(tree->nodes.count, sizeof(*ids));
	AUTO_CLEAR(function_list) struct function_list functions = {};
	AUTO_CLEAR(idmap) struct idmap positions = {};

	for (size_t node = CALLTREE_ROOT + 1; node < tree->nodes.count; node++) {
		frames[node] = idmap_add(&positions, tree->nodes.items[node].function,
					 (uint32_t)positions.count);
		ids[frames[node]] = tree->nodes.items[node].function;
	}

	int err = store_get_functions(store, ids, positions.count, &functions, error);
	if (err)
		return err;

	AUTO_FREE uint32_t *numbers = xcalloc(functions.count, sizeof(*numbers));
	for (size_t i = 0; i < functions.count; i++)
		numbers[i] = add_function(profile, &functions.items[i]);
	for (size_t node = CALLTREE_ROOT + 1; node < tree->nodes.count; node++)
		frames[node] = numbers[frames[node]];
	return 0;
}

static int add_stacks(struct profile *profile, uint32_t group, const struct calltree *tree,
		      const uint32_t *frames, struct error *error)
{
	/* Filled from the end, since a stack is walked from its leaf. */
	AUTO_FREE uint32_t *stack = xcalloc(tree->nodes.count, sizeof(*stack));
	uint32_t *end = stack + tree->nodes.count;
	uint64_t period_ns = (uint64_t)profile->period_ns;

	for (uint32_t leaf = 0; leaf < tree->nodes.count; leaf++) {
		uint64_t cpu_ns = tree->nodes.items[leaf].self_ns;
		uint32_t *root = end;

		if (!cpu_ns)
			continue;
		for (uint32_t node = leaf; node != CALLTREE_ROOT;
		     node = tree->nodes.items[node].parent)
			*--root = frames[node];
		if (profile->stack_frames.count + (size_t)(end - root) > LIMIT_PROFILE_FRAMES)
			return error_set(error, -EFBIG,
					 "the stacks hold more than the limit of %u frames; choose "
					 "one service or a shorter time",
					 LIMIT_PROFILE_FRAMES);
		profile_add_sample(profile, group, root, (size_t)(end - root),
				   MAX((cpu_ns + period_ns / 2) / period_ns, 1), cpu_ns);
	}
	return 0;
}

int query_stacks(struct store *store, const struct selection *selection, struct calltree *tree,
		 struct stack_totals *totals, struct error *error)
{
	struct sums_query sums = { SUMS_BY_STEP, selection->service, selection->release,
				   selection->from, selection->to };
	struct stacks_query stacks = { selection->service, selection->release, selection->from,
				       selection->to };

	*totals = (struct stack_totals){ .start = INT64_MAX };

	int err = store_scan_sums(store, &sums, &(struct sums_visitor){ add_cells, NULL, totals },
				  error);
	return err || !totals->samples ? err : store_read_stacks(store, &stacks, tree, error);
}

static int read_profile(struct store *store, const struct selection *selection,
			struct profile *profile, struct error *error)
{
	AUTO(calltree) struct calltree *tree = calltree_new();
	struct stack_totals totals;
	int err = query_stacks(store, selection, tree, &totals, error);

	if (err || !totals.samples)
		return err;
	profile->start_ns = MIN(totals.start, INT64_MAX / NS_PER_S) * NS_PER_S;
	profile->duration_ns = MIN(totals.end - totals.start, INT64_MAX / NS_PER_S) * NS_PER_S;
	profile->period_ns = MAX(llround(totals.cpu_ns / totals.samples), 1);

	struct profile_group group = { strtab_add(&profile->strings, selection->service),
				       strtab_add(&profile->strings, selection->release) };
	AUTO_FREE uint32_t *frames = xcalloc(tree->nodes.count, sizeof(*frames));
	return add_frames(profile, store, tree, frames, error) ?:
		       add_stacks(profile, profile_add_group(profile, &group), tree, frames, error);
}

int query_profile(struct store *store, const struct selection *selection, struct profile **out,
		  struct error *error)
{
	AUTO(profile) struct profile *profile = profile_new();
	int err = store_begin_snapshot(store, error);

	if (err)
		return err;
	err = read_profile(store, selection, profile, error);
	store_end_snapshot(store);
	if (!err)
		*out = MOVE(profile);
	return err;
}
