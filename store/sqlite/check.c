/* SQLite's own checks, then every checksum, then whether the copies of each sum agree. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/timestamp.h"
#include "store/parts/verify.h"
#include "store/sqlite/tables.h"
#include "store/upkeep.h"

struct checker {
	struct db *db;
	const struct check_visitor *visitor;
	struct store_inventory *inventory;
	int64_t detail_since;
	struct idmap functions;
	const char *service, *release;
};

__attribute__((format(printf, 2, 3))) static void report(struct checker *checker,
							 const char *format, ...)
{
	struct error problem;
	va_list args;

	va_start(args, format);
	vsnprintf(problem.text, sizeof(problem.text), format, args);
	va_end(args);
	if (checker->service)
		error_prefix(&problem, "service '%s', release '%s'", checker->service,
			     checker->release);
	checker->visitor->problem(checker->visitor->context, problem.text);
}

static void check_file(struct checker *checker)
{
	DB_EACH(row, checker->db, "PRAGMA integrity_check")
		if (strcmp(rows_text(&row, 0), "ok") != 0)
			report(checker, "%s", rows_text(&row, 0));
	DB_EACH(row, checker->db,
		"SELECT count(*), \"table\", parent FROM pragma_foreign_key_check GROUP BY 2, 3")
		report(checker, "%" PRId64 " rows of %s refer to missing %s", rows_int(&row, 0),
		       rows_text(&row, 1), rows_text(&row, 2));
}

static void check_slices(struct checker *checker, int64_t release)
{
	DB_EACH(row, checker->db,
		"SELECT " SQL_SLICE_CELL ", id, tree, checksum FROM slices WHERE release = ?",
		INT(release)) {
		struct buf tree = rows_bytes(&row, SLICE_CELL_COLUMNS + 1);
		struct cell cell = db_slice_cell(&row);
		struct part_totals totals = {};
		char time[TIMESTAMP_TEXT_SIZE];
		const char *fault = db_tree_checksum(tree) ==
						    rows_int(&row, SLICE_CELL_COLUMNS + 2) ?
					    verify_tree(tree, &totals, &checker->functions) :
					    "its checksum is wrong";

		if (!fault && totals.cpu_ns != cell.cpu_ns)
			fault = "its stacks do not add up to its total";
		if (fault)
			report(checker, "slice %" PRId64 " of %s: %s",
			       rows_int(&row, SLICE_CELL_COLUMNS),
			       timestamp_format(cell.start, time), fault);
		checker->inventory->samples += cell.samples;
		checker->inventory->cpu_s += (double)cell.cpu_ns / NS_PER_S;
		checker->inventory->bytes.pending += tree.size;
	}
}

static void count_part(struct store_inventory *inventory, const struct part *part,
		       const struct part_totals *totals)
{
	if (part->kind == PART_STEP_TILE) {
		inventory->step_points += totals->points;
		inventory->bytes.step_sums += part_size(part);
	} else if (part->kind == PART_GRAIN_TILE) {
		inventory->samples += totals->samples;
		inventory->cpu_s += (double)totals->cpu_ns / NS_PER_S;
		inventory->bytes.grain_sums += part_size(part);
	} else if (part->kind == PART_HOST_TILE) {
		inventory->bytes.host_sums += part_size(part);
	} else if (part->kind == PART_STEP_TREE) {
		inventory->bytes.step_stacks += part_size(part);
	} else {
		inventory->bytes.stacks += part_size(part);
	}
}

/* The CPU of one release, which is stored several times over. */
struct copies {
	uint64_t by_step, by_grain, in_stacks; /* since the detail begins */
	uint64_t old_by_grain, old_in_stacks;
};

static void add_copy(struct checker *checker, const struct part *part, uint64_t cpu_ns,
		     struct copies *copies)
{
	bool is_old = part->period < checker->detail_since;

	if (part->kind == PART_STEP_TILE)
		copies->by_step += cpu_ns;
	else if (part->kind == PART_GRAIN_TILE)
		*(is_old ? &copies->old_by_grain : &copies->by_grain) += cpu_ns;
	else if (part->kind == PART_GRAIN_TREE || part->kind == PART_LONG_TREE)
		*(is_old ? &copies->old_in_stacks : &copies->in_stacks) += cpu_ns;
}

static bool check_part(struct checker *checker, int64_t id, struct copies *copies)
{
	AUTO_CLEAR(part_list) struct part_list parts = {};
	bool is_intact = db_load_part(checker->db, id, &parts);
	const struct part *part = parts.items;
	struct part_totals totals = {};
	char time[TIMESTAMP_TEXT_SIZE];
	const char *fault =
		!is_intact ? "its checksum is wrong" :
			     verify_part(part, checker->db->layout,
					 part->kind == PART_STEP_TILE ? checker->detail_since : 0,
					 &totals, &checker->functions);

	if (fault)
		report(checker, "part %" PRId64 " of %s: %s", id,
		       timestamp_format(part->period, time), fault);
	count_part(checker->inventory, part, &totals);
	add_copy(checker, part, totals.cpu_ns, copies);
	return !fault;
}

static void check_parts(struct checker *checker, int64_t release)
{
	struct copies copies = {};
	bool is_sound = true;

	DB_EACH(row, checker->db, "SELECT id FROM parts WHERE release = ?", INT(release))
		is_sound &= check_part(checker, rows_int(&row, 0), &copies);
	/* Expiry deletes the stacks of a period before its sums, so old ones may be missing. */
	if (is_sound && (copies.by_step != copies.by_grain || copies.in_stacks != copies.by_grain ||
			 copies.old_in_stacks > copies.old_by_grain))
		report(checker,
		       "the CPU by step, by grain and in stacks differs: %" PRIu64 ", %" PRIu64
		       " and %" PRIu64 " ns",
		       copies.by_step + copies.old_by_grain, copies.by_grain + copies.old_by_grain,
		       copies.in_stacks + copies.old_in_stacks);
}

static void check_names(struct checker *checker)
{
	size_t named = 0;

	DB_EACH(row, checker->db, "SELECT id FROM functions") {
		named += idmap_get(&checker->functions, (uint64_t)rows_int(&row, 0)) != IDMAP_NONE;
		checker->inventory->functions++;
	}
	if (!checker->db->err && named < checker->functions.count)
		report(checker, "%zu functions have sums but no name",
		       checker->functions.count - named);
}

int sqlite_check(struct db *db, const struct check_visitor *visitor, struct store_inventory *out,
		 struct error *error)
{
	struct checker checker = { db, visitor, out };

	db_begin(db, DB_READ);
	check_file(&checker);
	checker.detail_since = db_get(db, "SELECT detail_since FROM store");
	*out = (struct store_inventory){
		.services = (uint64_t)db_get(db, "SELECT count(*) FROM services"),
		.records = (uint64_t)db_get(db, "SELECT count(*) FROM records"),
		.bytes.symbols = (uint64_t)db_get(db,
						  "SELECT sum(length(address_table)) FROM symbols"),
	};
	DB_EACH(row, db,
		"SELECT r.id, s.name, r.name FROM releases r JOIN services s ON s.id = r.service") {
		checker.service = rows_text(&row, 1);
		checker.release = rows_text(&row, 2);
		check_slices(&checker, rows_int(&row, 0));
		check_parts(&checker, rows_int(&row, 0));
	}
	checker.service = NULL;
	check_names(&checker);
	idmap_clear(&checker.functions);

	struct error cause = {};
	int err = db_end(db, &cause);
	if (err == -EUCLEAN)
		report(&checker, "%s", cause.text);
	return err && err != -EUCLEAN ? error_set(error, err, "%s", cause.text) : 0;
}
