/*
 * Retention takes two steps. Moving a mark hides the data from new readers at once. A later run
 * drops its partitions, when no reader and no fold can still be going by the earlier mark.
 */
#include "base/timestamp.h"
#include "store/clickhouse/functions.h"
#include "store/clickhouse/partitions.h"
#include "store/clickhouse/trees.h"
#include "store/clickhouse/view.h"
#include "store/parts/tree_fold.h"

#define BUILDS_AT_ONCE 1000

struct reaper {
	struct ch *ch;
	const struct expiry *expiry;
	int64_t period_s, detail_before, all_before;
	struct fact detail, all; /* the marks */
	struct partitions partitions;
};

static bool is_settled(struct ch *ch, uint64_t stamp)
{
	return ch_now_s(ch) - ch_stamp_time(stamp) >= CH_SETTLED_S;
}

static bool is_stopped(const struct reaper *reaper)
{
	return reaper->ch->err || (reaper->expiry->stop && *reaper->expiry->stop);
}

static void drop(struct reaper *reaper, const struct partition *partition)
{
	if (!is_stopped(reaper))
		ch_drop_partition(reaper->ch, partition);
}

static void add_roll_up(struct reaper *reaper, struct tree_row *row, struct calltree *tree,
			struct buf *rows)
{
	AUTO_CLEAR(part_list) struct part_list parts = {};

	tree_fold_add_part(
		&parts, PART_LONG_TREE, row->time, tree,
		&(struct compaction){ .grain_tree_nodes = reaper->expiry->period_tree_nodes });
	row->tree = parts.items->chunks.items->bytes;
	ch_add_tree(reaper->ch, rows, row);
}

/* All of a service's releases go in one insert, which makes the roll-up whole or absent. */
static void roll_up(struct reaper *reaper, uint64_t service_id, int64_t period)
{
	struct ch *ch = reaper->ch;
	struct tree_row rolled = { PART_LONG_TREE, service_id, ch_stamp(ch, 0), .time = period,
				   .is_roll_up = true };
	struct scope scope = { ch_format(ch, "service_id = %lu", service_id),
			       { period, period + 1 } };
	const char *own = ch_format(ch, "period_s = %ld AND %s", period, scope.services);
	AUTO(calltree) struct calltree *tree = NULL;
	AUTO_CLEAR(buf) struct buf rows = {};

	if (ch_get(ch, "SELECT count() FROM trees WHERE %s AND is_roll_up = 1", own))
		return;
	ch_view_take(ch);
	CH_EACH(row, ch, CH_WIDE,
		"SELECT release_id, tree FROM trees WHERE kind = %d AND %s AND %s"
		" ORDER BY release_id, time_s, fold",
		PART_GRAIN_TREE, own, ch_view_committed(ch, scope, "period_s")) {
		uint64_t release_id = ch_u64(&row);

		if (tree && (release_id != rolled.release_id ||
			     tree->nodes.count > 8 * reaper->expiry->period_tree_nodes)) {
			add_roll_up(reaper, &rolled, tree, &rows);
			calltree_free(MOVE(tree));
		}
		rolled.release_id = release_id;
		tree = tree ?: calltree_new();
		ch_decode_tree(ch, ch_bytes(&row), renames_unless(true, NULL), tree);
	}
	if (tree)
		add_roll_up(reaper, &rolled, tree, &rows);
	ch_require_fresh(ch, rolled.fold, CH_FOLD_LIMIT_S);
	ch_insert_trees(ch, &rows);
}

static void retire_grain_trees(struct reaper *reaper, const struct partition *partition)
{
	struct ch *ch = reaper->ch;

	CH_EACH(row, ch, 0,
		"SELECT DISTINCT service_id FROM trees WHERE kind = %d AND period_s = %ld",
		PART_GRAIN_TREE, partition->period) {
		uint64_t service_id = ch_u64(&row);

		if (!is_stopped(reaper))
			roll_up(reaper, service_id, partition->period);
	}
	if (is_settled(ch,
		       ch_get(ch,
			      "SELECT max(fold) FROM trees WHERE period_s = %ld AND is_roll_up = 1",
			      partition->period)))
		drop(reaper, partition);
}

static void drop_detail(struct reaper *reaper)
{
	if (!is_settled(reaper->ch, reaper->detail.version))
		return;
	LIST_EACH(partition, &reaper->partitions) {
		bool is_tile = partition_is_of(partition, "cells") ||
			       partition_is_of(partition, "sums");

		if (partition->period >= reaper->detail.numbers[0])
			continue;
		if (is_tile && partition->kind != PART_GRAIN_TILE)
			drop(reaper, partition);
		else if (partition_is_of(partition, "trees") && partition->kind == PART_GRAIN_TREE)
			retire_grain_trees(reaper, partition);
	}
}

/* The periods before `before` that have samples which are not void. */
static void find_kept_periods(struct reaper *reaper, int64_t before, struct id_list *out)
{
	struct ch *ch = reaper->ch;

	CH_EACH(row, ch, 0,
		"SELECT DISTINCT period_s FROM heads WHERE period_s < %ld AND %s UNION ALL"
		" SELECT DISTINCT toInt64(intDiv(start_s, %ld) * %ld) FROM slices WHERE start_s < %ld AND %s",
		before, ch_view_kept(ch, "period_s", "stamp"), reaper->period_s, reaper->period_s,
		before, ch_view_kept(ch, "start_s", "piece"))
		*LIST_ADD(out) = ch_u64(&row);
}

static bool is_void(const struct reaper *reaper, const struct partition *partition,
		    const struct id_list *kept)
{
	LIST_EACH(period, kept)
		if ((int64_t)*period == timestamp_floor(partition->period, reaper->period_s))
			return false;
	return partition->period < reaper->all.numbers[0];
}

/* Heads go first: without its head, what is left of a period counts for nothing. */
static void drop_void(struct reaper *reaper)
{
	static const char *const tables[] = { "heads", "trees", "sums", "cells", "windows" };
	AUTO_CLEAR(id_list) struct id_list kept = {};

	if (!is_settled(reaper->ch, reaper->all.version))
		return;
	find_kept_periods(reaper, reaper->all.numbers[0], &kept);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		LIST_EACH(partition, &reaper->partitions)
			if (partition_is_of(partition, tables[i]) &&
			    is_void(reaper, partition, &kept))
				drop(reaper, partition);
}

/* The end of the last such period; 0 if there is none. */
static int64_t end_of_kept(struct reaper *reaper, int64_t before)
{
	AUTO_CLEAR(id_list) struct id_list kept = {};
	int64_t end = 0;

	find_kept_periods(reaper, before, &kept);
	LIST_EACH(period, &kept)
		end = MAX(end, (int64_t)*period + reaper->period_s);
	return end;
}

/* They move no further than the data that there is, so older profiles can still be imported. */
static void move_marks(struct reaper *reaper)
{
	int64_t detail_since = end_of_kept(reaper, reaper->detail_before);
	int64_t all_since = end_of_kept(reaper, reaper->all_before);

	if (detail_since > reaper->detail.numbers[0])
		facts_move_mark(reaper->ch, MARK_DETAIL, reaper->detail.version, detail_since);
	if (all_since)
		facts_move_mark(reaper->ch, MARK_ALL, reaper->all.version,
				MAX(all_since, MIN(reaper->all.numbers[0], reaper->all_before)));
}

static void drop_window_ids(struct reaper *reaper)
{
	LIST_EACH(partition, &reaper->partitions)
		if (partition_is_of(partition, "windows") && partition->kind &&
		    partition->period + reaper->period_s <= reaper->expiry->live_ids_before)
			drop(reaper, partition);
}

static void delete_symbols(struct ch *ch, int64_t unused_before)
{
	AUTO_CLEAR(strtab) struct strtab builds = {};
	uint64_t stamp = ch_stamp(ch, 0);

	CH_EACH(row, ch, 0,
		"SELECT scope FROM facts WHERE kind = %d GROUP BY scope HAVING max(version) < %ld"
		" LIMIT %d",
		FACT_BUILD_USE, unused_before, BUILDS_AT_ONCE)
		strtab_add(&builds, ch_text(&row));
	if (strtab_count(&builds) == 1)
		return;
	ch_delete_rows(ch, "symbols",
		       ch_format(ch, "%s AND stamp < %lu", ch_in_texts(ch, "build_id", &builds),
				 stamp));
	ch_delete_rows(ch, "facts",
		       ch_format(ch, "kind = %d AND %s AND version < %ld", FACT_BUILD_USE,
				 ch_in_texts(ch, "scope", &builds), unused_before));
}

/* Names belong to no period. Each row is judged by its own day, so a later sighting stays. */
static void delete_names(struct reaper *reaper)
{
	struct ch *ch = reaper->ch;
	int64_t unused_before = timestamp_floor(reaper->all_before, DAY_S);

	delete_symbols(ch, unused_before);
	ch_delete_rows(ch, "functions",
		       ch_format(ch, "day_s < %ld AND knows < %d", unused_before,
				 KNOWS_IS_LATE_NAME));
	ch_delete_rows(ch, "facts",
		       ch_format(ch,
				 "kind = %d AND version < %ld OR kind = %d AND version < %lu"
				 " OR kind = %d AND numbers[1] < %ld",
				 FACT_SAMPLED, unused_before, FACT_BUILD_NEWS,
				 ch_stamp_at(timestamp_floor(ch_now_s(ch), WEEK_S) - WEEK_S),
				 FACT_HOST, reaper->detail_before));
}

int ch_expire(struct ch *ch, const struct expiry *expiry, struct error *error)
{
	int64_t period_s = layout_period_s(ch->layout);
	int64_t all_before = timestamp_floor(MAX(expiry->all_before, 0), period_s);
	struct reaper reaper = { ch, expiry, period_s,
				 timestamp_floor(MAX(expiry->detail_before, all_before), period_s),
				 all_before };

	ch_begin(ch, CH_SLOW);
	reaper.detail = facts_get(&ch_view_take(ch)->marks, FACT_MARK, "", MARK_DETAIL);
	reaper.all = ch->view->all_since;
	ch_list_partitions(ch, &reaper.partitions);
	drop_void(&reaper);
	drop_detail(&reaper);
	drop_window_ids(&reaper);
	if (!is_stopped(&reaper)) {
		move_marks(&reaper);
		delete_names(&reaper);
	}
	partitions_clear(&reaper.partitions);
	return ch_end(ch, error);
}
