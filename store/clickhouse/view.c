#include "store/clickhouse/view.h"

#include "base/timestamp.h"

/*
 * A write that takes longer than this can appear in the middle of a snapshot. It is still counted
 * once. CH_WRITE_LIMIT_S would rule that out, at the price of four times as long a list.
 */
#define USUAL_WRITE_S 30

void ch_view_drop(struct ch *ch)
{
	AUTO_FREE struct ch_view *view = MOVE(ch->view);

	if (!view)
		return;
	id_list_clear(&view->folds.since);
	id_list_clear(&view->pieces.since);
	id_list_clear(&view->grains);
	facts_clear(&view->marks);
}

static void add_once(struct id_list *list, struct idmap *seen, uint64_t id)
{
	uint32_t next = (uint32_t)seen->count;

	if (idmap_add(seen, id, next) == next)
		*LIST_ADD(list) = id;
}

/* Folds are read first: whichever slices they hold are then among those that are read. */
static void read_horizons(struct ch *ch, struct ch_view *view)
{
	AUTO_CLEAR(idmap) struct idmap seen = {};

	view->folds.before = ch_stamp_at(view->time - CH_FOLD_LIMIT_S - CH_QUICK);
	view->pieces.before = ch_stamp_at(view->time - USUAL_WRITE_S);
	CH_EACH(row, ch, 0,
		"SELECT arrayJoin(arrayFilter(f -> f >= %lu, argMax(folds, stamp))) FROM heads"
		" WHERE stamp >= %lu GROUP BY service_id, period_s",
		view->folds.before, view->folds.before)
		*LIST_ADD(&view->folds.since) = ch_u64(&row);
	CH_EACH(row, ch, 0, "SELECT DISTINCT grain_s, piece * (piece >= %lu) FROM slices",
		view->pieces.before) {
		uint64_t grain = ch_u64(&row), piece = ch_u64(&row);

		add_once(&view->grains, &seen, grain);
		if (piece)
			add_once(&view->pieces.since, &seen, piece);
	}
}

static void read_renames(struct ch *ch, uint64_t revision)
{
	AUTO_CLEAR(facts) struct facts facts = {};

	if (revision == ch->renames_revision)
		return;
	facts_read(ch, &facts, "kind = %d", FACT_RENAME);
	if (ch->err)
		return;
	renames_clear(&ch->renames);
	LIST_EACH(fact, &facts)
		renames_add(&ch->renames, strtoull(fact->scope, NULL, 16),
			    (uint64_t)fact->numbers[0]);
	ch->renames_revision = revision;
}

const struct ch_view *ch_view_take(struct ch *ch)
{
	int64_t now = ch_now_s(ch);
	unsigned snapshots = ch->view ? ch->view->snapshots : 0;

	if (snapshots && now - ch->view->time < CH_VIEW_LIMIT_S)
		return ch->view;
	ch_view_drop(ch);

	struct ch_view *view = ch->view = xmalloc(sizeof(*view));
	*view = (struct ch_view){ now, snapshots };
	read_horizons(ch, view);
	facts_read(ch, &view->marks, "kind = %d", FACT_MARK);
	view->detail = (struct detail_marks){
		facts_get(&view->marks, FACT_MARK, "", MARK_STEP_STACKS).numbers[0],
		facts_get(&view->marks, FACT_MARK, "", MARK_DETAIL).numbers[0],
	};
	view->all_since = facts_get(&view->marks, FACT_MARK, "", MARK_ALL);
	read_renames(ch, facts_get(&view->marks, FACT_MARK, "", MARK_RENAMES).version);
	if (ch->err)
		view->time = 0;
	return view;
}

int ch_begin_snapshot(struct ch *ch, struct error *error)
{
	ch_begin(ch, CH_QUICK);
	ch_view_take(ch);
	ch->view->snapshots += !ch->err;
	return ch_end(ch, error);
}

void ch_end_snapshot(struct ch *ch)
{
	ch->view->snapshots--;
}

struct scope ch_scope(struct ch *ch, const char *service, struct span span)
{
	return (struct scope){ service ? ch_format(ch, "service_id = %lu", ch_name_id(service)) :
					 "1 = 1",
			       span };
}

const char *ch_view_kept(struct ch *ch, const char *time_column, const char *stamp_column)
{
	const struct fact *mark = &ch->view->all_since;

	return ch_format(ch, "(%s >= %ld OR %s > %lu)", time_column, mark->numbers[0], stamp_column,
			 mark->version);
}

const char *ch_view_committed(struct ch *ch, struct scope scope, const char *time_column)
{
	const struct horizon *folds = &ch->view->folds;

	return ch_format(
		ch,
		"%s AND (%s OR fold < %lu AND fold GLOBAL IN"
		" (SELECT arrayJoin(argMax(folds, stamp)) FROM heads"
		" WHERE %s AND period_s >= %ld AND period_s < %ld GROUP BY service_id, period_s))",
		ch_view_kept(ch, time_column, "fold"),
		ch_in_ids(ch, "fold", folds->since.items, folds->since.count), folds->before,
		scope.services, timestamp_floor(scope.span.from, layout_period_s(ch->layout)),
		scope.span.to);
}

/* The grains of the scope in which there are slices, and the span that they take. */
static const char *grains_with_slices(struct ch *ch, struct scope scope, struct span *span)
{
	AUTO_CLEAR(id_list) struct id_list grains = {};

	*span = (struct span){ INT64_MAX, 0 };
	LIST_EACH(grain, &ch->view->grains) {
		int64_t from = (int64_t)*grain, to = from + ch->layout.grain_s;

		if (to <= scope.span.from || from >= scope.span.to)
			continue;
		*LIST_ADD(&grains) = *grain;
		*span = (struct span){ MIN(span->from, from), MAX(span->to, to) };
	}
	return grains.count ? ch_in_ids(ch, "grain_s", grains.items, grains.count) : NULL;
}

const char *ch_view_unfolded(struct ch *ch, struct scope scope, const char *folds)
{
	const struct horizon *pieces = &ch->view->pieces;
	struct span span;
	const char *grains = grains_with_slices(ch, scope, &span);

	if (!grains)
		return NULL;
	return ch_format(
		ch,
		"%s AND start_s >= %ld AND start_s < %ld AND %s AND %s AND (piece < %lu OR %s)"
		" AND slice_id GLOBAL NOT IN (SELECT slice_id FROM folded WHERE %s AND %s AND %s)",
		scope.services, MAX(scope.span.from, span.from), MIN(scope.span.to, span.to),
		grains, ch_view_kept(ch, "start_s", "piece"), pieces->before,
		ch_in_ids(ch, "piece", pieces->since.items, pieces->since.count), grains,
		scope.services, folds);
}

const char *ch_view_pending(struct ch *ch, struct scope scope)
{
	struct scope narrow = scope;

	if (!grains_with_slices(ch, scope, &narrow.span))
		return NULL;
	return ch_view_unfolded(ch, scope, ch_view_committed(ch, narrow, "grain_s"));
}
