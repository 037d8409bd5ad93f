/* One service's period, as one fold. */
#include "base/timestamp.h"
#include "store/audit.h"
#include "store/clickhouse/fold.h"
#include "store/clickhouse/totals.h"
#include "store/clickhouse/trees.h"
#include "store/migrate/copier.h"

struct period_copy {
	struct copier *copier;
	const char *service;
	uint64_t service_id, fold;
	struct span span;
	struct detail_marks marks;

	enum part_kind kind;
	struct buf cells, sums, trees;
	LIST(struct place {
		uint64_t series;
		int64_t time;
	}) places; /* of the present batch */
};

static void send_tiles(struct period_copy *copy)
{
	ch_insert(copy->copier->ch, CH_ONCE, CH_CELLS_TABLE, &copy->cells);
	ch_insert(copy->copier->ch, CH_ONCE, CH_SUMS_TABLE, &copy->sums);
	copy->cells.size = copy->sums.size = 0;
}

static void add_cells(void *context, const struct cell *cells, size_t count)
{
	struct period_copy *copy = context;
	int64_t step_s = part_step_s(copy->kind, copy->copier->ch->layout);

	copy->places.count = 0;
	for (const struct cell *cell = cells; cell < cells + count; cell++) {
		struct place place = { ch_series_id(cell->release, cell->host),
				       timestamp_floor(cell->start, step_s) };

		*LIST_ADD(&copy->places) = place;
		buf_add_u8(&copy->cells, copy->kind);
		ch_add_numbers(&copy->cells, copy->span.from, copy->service_id, copy->fold,
			       place.series, place.time);
		ch_add_text(&copy->cells, cell->service);
		ch_add_text(&copy->cells, cell->release);
		ch_add_text(&copy->cells, cell->host);
		ch_add_numbers(&copy->cells, cell->start, cell->end, cell->longest_s,
			       cell->host_seconds, cell->cpu_ns, cell->samples, cell->truncated_ns,
			       cell->unnamed_ns);
	}
}

static void add_function(void *context, uint64_t id, const uint64_t *inclusive_ns,
			 const uint64_t *self_ns)
{
	struct period_copy *copy = context;
	int64_t block_s = part_period_s(copy->kind, copy->copier->ch->layout);

	for (size_t i = 0; i < copy->places.count; i++) {
		const struct place *place = &copy->places.items[i];

		if (!inclusive_ns[i])
			continue;
		buf_add_u8(&copy->sums, copy->kind);
		ch_add_numbers(&copy->sums, copy->span.from, copy->service_id, copy->fold,
			       timestamp_floor(place->time, block_s), id, place->series,
			       place->time, inclusive_ns[i], self_ns[i]);
	}
	if (copy->sums.size >= COPY_BYTES)
		send_tiles(copy);
}

static void copy_tiles(struct period_copy *copy, enum sums_resolution resolution,
		       enum part_kind kind)
{
	struct sums_query query = { resolution,	     copy->service, NULL,
				    copy->span.from, copy->span.to, .as_stored = true };

	copy->kind = kind;
	store_scan_sums(copy->copier->source, &query,
			&(struct sums_visitor){ add_cells, add_function, copy }, NULL);
	send_tiles(copy);
}

static void add_tree(struct period_copy *copy, enum part_kind kind, const struct rows *row)
{
	struct ch *ch = copy->copier->ch;
	bool has_detail = copy->span.from >= copy->marks.detail_since;
	int64_t time = rows_int(row, 1);

	if (kind == PART_STEP_TREE && (!has_detail || time < copy->marks.step_stacks_since))
		return;
	kind = has_detail ? kind : PART_LONG_TREE;
	ch_add_tree(ch, &copy->trees,
		    &(struct tree_row){ kind, copy->service_id, copy->fold,
					ch_name_id(rows_text(row, 0)),
					timestamp_floor(time, part_period_s(kind, ch->layout)),
					.tree = rows_bytes(row, 2) });
	if (copy->trees.size < COPY_BYTES)
		return;
	ch_insert_trees(ch, &copy->trees);
	copy->trees.size = 0;
}

#define SQL_OF_SERVICE " FROM services s CROSS JOIN releases r ON r.service = s.id CROSS JOIN "

/* The encoded trees are taken over as they are. A slice's serves its step and its grain. */
static void copy_trees(struct period_copy *copy)
{
	struct db *db = copy->copier->db;

	DB_EACH(row, db,
		"SELECT r.name, period, bytes, kind" SQL_OF_SERVICE "parts p ON p.release = r.id"
		" CROSS JOIN chunks ON part = p.id"
		" WHERE s.name = ? AND kind IN (?, ?, ?) AND period >= ? AND period < ?",
		TEXT(copy->service), INT(PART_STEP_TREE), INT(PART_GRAIN_TREE), INT(PART_LONG_TREE),
		INT(copy->span.from), INT(copy->span.to))
		add_tree(copy, (enum part_kind)rows_int(&row, 3), &row);
	DB_EACH(row, db,
		"SELECT r.name, start, tree" SQL_OF_SERVICE "slices ON release = r.id"
		" WHERE s.name = ? AND start >= ? AND start < ?",
		TEXT(copy->service), INT(copy->span.from), INT(copy->span.to)) {
		add_tree(copy, PART_STEP_TREE, &row);
		add_tree(copy, PART_GRAIN_TREE, &row);
	}
	ch_insert_trees(copy->copier->ch, &copy->trees);
}

/* Without the detail, what is read by step is the grain's cells, however SQLite has split them. */
static void verify(const struct period_copy *copy)
{
	struct copier *copier = copy->copier;
	char time[TIMESTAMP_TEXT_SIZE];
	struct audit source, target;

	if (audit_period(copier->source, copy->service, copy->span.from, &source, NULL, NULL) ||
	    audit_period(copier->target, copy->service, copy->span.from, &target, NULL, NULL))
		return;
	if (copy->span.from < copy->marks.detail_since)
		source.sums[SUMS_BY_STEP].digest = target.sums[SUMS_BY_STEP].digest;
	if (memcmp(&source, &target, sizeof(source)) != 0)
		ch_fail(copier->ch, -EUCLEAN,
			"the samples of %s from %s read back differently: %lu of %lu. Run this again",
			copy->service, timestamp_format(copy->span.from, time),
			target.sums[SUMS_BY_GRAIN].samples, source.sums[SUMS_BY_GRAIN].samples);
}

void copy_period(struct copier *copier, const char *service, int64_t period)
{
	struct ch *ch = copier->ch;
	AUTO_CLEAR(id_list) struct id_list earlier = {};
	struct period_copy copy = { copier, service, ch_name_id(service),
				    .span = { period, period + layout_period_s(ch->layout) },
				    .marks = db_read_marks(copier->db) };

	copy.fold = ch_stamp(ch, ch_read_head(ch, copy.service_id, period, &earlier));
	copy_marks(copier);
	copy_tiles(&copy, SUMS_BY_GRAIN, PART_GRAIN_TILE);
	if (period >= copy.marks.detail_since) {
		copy_tiles(&copy, SUMS_BY_STEP, PART_STEP_TILE);
		copy_tiles(&copy, SUMS_BY_HOST, PART_HOST_TILE);
	}
	copy_trees(&copy);
	if (!copier->db->err)
		ch_write_head(ch, copy.service_id, period, copy.fold,
			      &(struct id_list){ &copy.fold, 1 });
	verify(&copy);
	buf_clear(&copy.cells);
	buf_clear(&copy.sums);
	buf_clear(&copy.trees);
	free(copy.places.items);
}
