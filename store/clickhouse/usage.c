/* How much the store takes. What is only waiting to be dropped does not count. */
#include "store/clickhouse/partitions.h"
#include "store/clickhouse/view.h"

/* Retention drops a void partition within this time; one that outlasts it has new samples. */
#define DROPPING_S (3 * CH_SETTLED_S)
#define RECOUNT_S 120

static bool holds_samples(const struct partition *partition)
{
	return partition_is_of(partition, "cells") || partition_is_of(partition, "sums") ||
	       partition_is_of(partition, "trees");
}

static bool is_leaving(const struct ch_view *view, const struct partition *partition)
{
	if (!holds_samples(partition))
		return false;
	if (partition->period < view->all_since.numbers[0] &&
	    view->time - ch_stamp_time(view->all_since.version) < DROPPING_S)
		return true;
	return partition->period < view->detail.detail_since &&
	       partition->kind != PART_GRAIN_TILE && partition->kind != PART_LONG_TREE;
}

static void count_partition(struct store_usage *usage, const struct partition *partition)
{
	if (partition_is_of(partition, "slices"))
		return;
	usage->used_bytes += partition->bytes;
	if (holds_samples(partition) && partition->kind == PART_GRAIN_TILE)
		usage->oldest = usage->oldest ?: partition->period;
	if (holds_samples(partition) && partition->kind == PART_GRAIN_TREE)
		usage->oldest_detail = usage->oldest_detail ?: partition->period;
}

/* This looks at every recent slice, which is too much for each scrape of each collector. */
static uint64_t count_pending(struct ch *ch)
{
	const char *pending = ch_view_pending(ch,
					      ch_scope(ch, NULL, (struct span){ 0, INT64_MAX }));

	if (ch->view->time >= ch->pending_due) {
		ch->pending_slices =
			pending ? ch_get(ch, "SELECT count() FROM slices WHERE %s", pending) : 0;
		ch->pending_due = ch->err ? 0 : ch->view->time + RECOUNT_S;
	}
	return ch->pending_slices;
}

int ch_usage(struct ch *ch, struct store_usage *out, struct error *error)
{
	AUTO_CLEAR(partitions) struct partitions partitions = {};

	ch_begin(ch, CH_QUICK);

	const struct ch_view *view = ch_view_take(ch);
	*out = (struct store_usage){
		/* ClickHouse looks after its own disks. */
		.room_bytes = INT64_MAX,
		.pending_slices = count_pending(ch),
		.newest = (int64_t)ch_get(ch, "SELECT max(version) FROM facts WHERE kind = %d",
					  FACT_LAST_SEEN),
	};
	ch_list_partitions(ch, &partitions);
	LIST_EACH(partition, &partitions)
		if (!is_leaving(view, partition))
			count_partition(out, partition);
	return ch_end(ch, error);
}

static uint64_t *bytes_of(struct store_inventory *inventory, const struct partition *partition)
{
	uint64_t *const by_kind[] = {
		[PART_STEP_TILE] = &inventory->bytes.step_sums,
		[PART_GRAIN_TILE] = &inventory->bytes.grain_sums,
		[PART_HOST_TILE] = &inventory->bytes.host_sums,
		[PART_STEP_TREE] = &inventory->bytes.step_stacks,
		[PART_GRAIN_TREE] = &inventory->bytes.stacks,
		[PART_LONG_TREE] = &inventory->bytes.stacks,
	};

	if (partition_is_of(partition, "slices"))
		return &inventory->bytes.pending;
	if (partition_is_of(partition, "symbols"))
		return &inventory->bytes.symbols;
	return holds_samples(partition) && (size_t)partition->kind < ARRAY_SIZE(by_kind) ?
		       by_kind[partition->kind] :
		       NULL;
}

int ch_take_inventory(struct ch *ch, struct store_inventory *out, struct error *error)
{
	AUTO_CLEAR(partitions) struct partitions partitions = {};

	ch_begin(ch, CH_SLOW);

	const struct ch_view *view = ch_view_take(ch);
	*out = (struct store_inventory){
		.functions = ch_get(ch, "SELECT uniqExact(id) FROM functions"),
		.records = ch_get(ch, "SELECT count() FROM records FINAL WHERE is_removed = 0"),
	};
	ch_list_partitions(ch, &partitions);
	LIST_EACH(partition, &partitions) {
		uint64_t *bytes = bytes_of(out, partition);

		if (!bytes || is_leaving(view, partition))
			continue;
		*bytes += partition->bytes;
		if (partition_is_of(partition, "sums") && partition->kind == PART_STEP_TILE)
			out->step_points += partition->rows;
	}
	return ch_end(ch, error);
}
