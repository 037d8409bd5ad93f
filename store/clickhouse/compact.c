/* Decides which slices to fold, and drops those that no reader needs any more. */
#include "base/timestamp.h"
#include "schema/limits.h"
#include "store/clickhouse/fold.h"
#include "store/clickhouse/leases.h"
#include "store/clickhouse/partitions.h"
#include "store/clickhouse/trees.h"

/* Each fold of a grain adds a row for every function and host, so one waits for all its windows. */
#define SETTLING_STEPS 2
#define LONGEST_WAIT_S (20 * MINUTE_S)
/* An agent whose acknowledgement was lost may send the window again for this long. */
#define COVERAGE_S (LIMIT_WINDOW_AGE_S + 2 * DAY_S)

static const struct span all_time = { 0, INT64_MAX };

struct job {
	uint64_t service_id;
	struct span span; /* within one period */
};

struct jobs {
	struct job *items;
	size_t count, capacity;
};

/* As in SQLite, a clock that was ahead has left the mark in the future, but not past the data. */
static void mark_step_stacks(struct ch *ch, const struct compaction *compaction)
{
	struct fact mark = facts_get(&ch_view_take(ch)->marks, FACT_MARK, "", MARK_STEP_STACKS);
	int64_t since = MAX(mark.numbers[0], compaction->step_stacks_since);
	int64_t limit = MAX(compaction->step_stacks_since, compaction->now);

	if (since > limit)
		since = MIN(since,
			    MAX(limit, (int64_t)ch_get(
					       ch, "SELECT max(version) FROM facts WHERE kind = %d",
					       FACT_LAST_SEEN)));
	if (since != mark.numbers[0])
		facts_move_mark(ch, MARK_STEP_STACKS, mark.version, since);
}

static bool is_mine(struct ch *ch, uint64_t key)
{
	bool answer = false;

	ch_is_mine(ch, key, &answer, NULL);
	return answer;
}

static void add_job(struct ch *ch, struct jobs *jobs, uint64_t service_id, int64_t grain)
{
	struct job *last = jobs->count ? &jobs->items[jobs->count - 1] : NULL;
	int64_t period_s = layout_period_s(ch->layout);

	if (last && last->service_id == service_id &&
	    timestamp_floor(last->span.from, period_s) == timestamp_floor(grain, period_s))
		last->span.to = grain + ch->layout.grain_s;
	else
		*LIST_ADD(jobs) = (struct job){ service_id, { grain, grain + ch->layout.grain_s } };
}

static void find_jobs(struct ch *ch, const struct compaction *compaction, struct jobs *jobs)
{
	int64_t settled = compaction->now - ch->layout.grain_s - SETTLING_STEPS * ch->layout.step_s;
	AUTO_CLEAR(id_list) struct id_list services = {};

	CH_EACH(row, ch, 0, "SELECT DISTINCT service_id FROM slices") {
		uint64_t service_id = ch_u64(&row);

		if (is_mine(ch, service_id))
			*LIST_ADD(&services) = service_id;
	}

	const char *pending = ch_view_pending(
		ch, (struct scope){ ch_in_ids(ch, "service_id", services.items, services.count),
				    all_time });
	if (!pending || !services.count)
		return;
	CH_EACH(row, ch, 0,
		"SELECT service_id, grain_s FROM slices WHERE %s GROUP BY service_id, grain_s"
		" HAVING count() >= %d OR grain_s <= %ld OR min(piece) < %lu ORDER BY service_id, grain_s",
		pending, compaction->batch_slices ? CH_FOLD_SLICES : 0, settled,
		ch_stamp_at(ch_now_s(ch) - LONGEST_WAIT_S)) {
		uint64_t service_id = ch_u64(&row);

		add_job(ch, jobs, service_id, ch_i64(&row));
	}
}

/* Whether folds that every reader knows hold all of its slices. */
static bool is_spent(struct ch *ch, const struct partition *partition)
{
	uint64_t settled = ch_stamp_at(ch->view->time - CH_SETTLED_S);

	CH_EACH(row, ch, 0,
		"SELECT min(start_s), max(start_s) + 1 FROM slices WHERE period_s = %ld"
		" GROUP BY intDiv(start_s, %ld)",
		partition->period, layout_period_s(ch->layout)) {
		struct scope scope = ch_scope(ch, NULL, (struct span){ ch_i64(&row) });

		scope.span.to = ch_i64(&row);

		const char *unfolded =
			ch_view_unfolded(ch, scope,
					 ch_format(ch, "fold < %lu AND %s", settled,
						   ch_view_committed(ch, scope, "grain_s")));
		if (!unfolded ||
		    ch_get(ch, "SELECT count() FROM slices WHERE period_s = %ld AND %s",
			   partition->period, unfolded))
			return false;
	}
	return !ch->err;
}

static void drop_spent(struct ch *ch, const _Atomic bool *stop)
{
	AUTO_CLEAR(partitions) struct partitions partitions = {};
	const struct ch_view *view = ch_view_take(ch);
	struct fact mark = facts_get(&view->marks, FACT_MARK, "", MARK_STEP_STACKS);
	/* Readers may still go by where the mark stood a while ago. */
	int64_t step_trees_before = mark.numbers[0] - ch_tree_partition_s(ch, PART_STEP_TREE) -
				    CH_SETTLED_S;
	int64_t slices_before = view->time - CH_SLICES_PARTITION_S - LONGEST_WAIT_S - CH_SETTLED_S;
	int64_t coverage_before = view->time - COVERAGE_S;

	ch_list_partitions(ch, &partitions);
	LIST_EACH(partition, &partitions)
		if (partition_is_of(partition, "slices"))
			coverage_before = MIN(coverage_before, partition->period - COVERAGE_S);
	LIST_EACH(partition, &partitions) {
		bool is_due = false;

		if (partition_is_of(partition, "slices"))
			is_due = partition->period < slices_before && is_spent(ch, partition);
		else if (partition_is_of(partition, "trees") && partition->kind == PART_STEP_TREE)
			is_due = partition->period < step_trees_before;
		else if (partition_is_of(partition, "folded"))
			is_due = partition->period < coverage_before;
		else if (partition_is_of(partition, "leases"))
			is_due = partition->period < view->time - 2 * DAY_S;
		if (is_due && !(stop && *stop))
			ch_drop_partition(ch, partition);
	}
}

static int run_job(struct ch *ch, const struct job *job, const struct compaction *compaction,
		   struct error *error)
{
	for (size_t count = CH_FOLD_SLICES;
	     count == CH_FOLD_SLICES && !(compaction->stop && *compaction->stop);) {
		ch_begin(ch, CH_SLOW);
		count = is_mine(ch, job->service_id) ?
				ch_fold(ch, job->service_id, job->span, compaction) :
				0;

		int err = ch_end(ch, error);
		if (err)
			return err;
	}
	return 0;
}

/* A service that cannot be folded does not hold up the others. */
int ch_compact(struct ch *ch, const struct compaction *compaction, struct error *error)
{
	struct jobs jobs = {};

	ch_begin(ch, CH_SLOW);
	mark_step_stacks(ch, compaction);
	find_jobs(ch, compaction, &jobs);

	int err = ch_end(ch, error);
	LIST_EACH(job, &jobs) {
		int own_err = run_job(ch, job, compaction, err ? NULL : error);

		err = err ?: own_err;
	}
	free(jobs.items);
	ch_begin(ch, CH_SLOW);
	if (is_mine(ch, 0))
		drop_spent(ch, compaction->stop);

	int drop_err = ch_end(ch, err ? NULL : error);
	return err ?: drop_err;
}
