#include "collector/compact.h"

#include "base/timestamp.h"
#include "store/windows.h"

/* How long stacks are kept by the step: the hours in which someone looks into an incident. */
#define STEP_STACKS_GRAINS 24
/* A flame graph shows a few thousand boxes. Blame follows paths that hold 0.005% of a service. */
#define STEP_TREE_NODES 16384
#define GRAIN_TREE_NODES 65536

/* Compacting a few slices costs almost as much as this many, and reading them little. */
#define BATCH_SLICES 24
#define OVERDUE_STEPS 5

int compact_store(struct store *store, int64_t now, const _Atomic bool *stop, struct error *error)
{
	int64_t grain_s = store_layout(store).grain_s;
	struct compaction compaction = {
		.now = now,
		.step_stacks_since = timestamp_floor(now, grain_s) - STEP_STACKS_GRAINS * grain_s,
		.batch_slices = BATCH_SLICES,
		.overdue_before = now - OVERDUE_STEPS * store_layout(store).step_s,
		.step_tree_nodes = STEP_TREE_NODES,
		.grain_tree_nodes = GRAIN_TREE_NODES,
		.stop = stop,
	};

	return store_compact(store, &compaction, error);
}
