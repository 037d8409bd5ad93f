#include <math.h>

#include "base/clock.h"
#include "base/csv.h"
#include "base/log.h"
#include "cli/cells.h"
#include "cli/command.h"
#include "detector/shift/series.h"
#include "schema/limits.h"

static const struct usage usage = {
	"stackshift shifts FILE.csv [--json]",
	"Finds the level shifts in any time,value table; \"-\" reads standard input. Times may repeat and\n"
	"values may be empty. INDEX is the data row, from 0, of the first point after a change. Both\n"
	"edges of a change that went away are of the kind transient.\n",
	"  stackshift shifts latency.csv\n",
};

static const struct setting settings[] = {
	{ "json", parse_flag, 0, NULL, "print one JSON value" },
	{},
};

enum { COLUMN_TIME, COLUMN_VALUE };

static const struct csv_column columns[] = { { "time|timestamp|date|datetime", true },
					     { "value", true },
					     {} };

struct row {
	size_t index;
	int64_t time;
	double value;
};

struct row_list {
	struct row *items;
	size_t count, capacity;
};

static void row_list_clear(struct row_list *rows)
{
	free(rows->items);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->index, b->index);
}

/* The rows that have a value, in time order. */
static int read_rows(const char *path, struct row_list *rows, struct error *error)
{
	const struct csv_options options = { columns, .by_position = true };
	AUTO(csv) struct csv *csv = NULL;
	int64_t now = clock_unix_s();
	int err = csv_read(path, LIMIT_TABLE_BYTES, &options, &csv, error);

	if (err)
		return err;
	for (size_t i = 0; i < csv_row_count(csv); i++) {
		struct row row = { i };

		err = csv_number(csv, i, COLUMN_VALUE, &row.value, error);
		if (!err && !isfinite(row.value))
			continue;
		err = err ?: csv_time(csv, i, COLUMN_TIME, now, &row.time, error);
		if (err)
			return error_wrap(error, err, "%s", path);
		*LIST_ADD(rows) = row;
	}
	mem_sort(rows->items, rows->count, sizeof(*rows->items), compare_rows);
	return 0;
}

static json_t *find_shifts(const struct row_list *rows)
{
	AUTO_FREE struct series_point *points = xcalloc(rows->count, sizeof(*points));
	AUTO_FREE struct series_shift *shifts = NULL;
	json_t *json = json_array();

	for (size_t i = 0; i < rows->count; i++)
		points[i] = (struct series_point){ (double)rows->items[i].time,
						   rows->items[i].value };

	size_t count = series_shifts(points, rows->count, &shifts);
	for (size_t i = 0; i < count && rows->items; i++) {
		const struct row *row = &rows->items[shifts[i].index];

		json_array_append_new(json,
				      json_pack("{sI so so so ss}", "index", (json_int_t)row->index,
						"time", json_time(row->time), "before",
						json_measure(shifts[i].before), "after",
						json_measure(shifts[i].after), "kind",
						shifts[i].is_transient ? "transient" : "shift"));
	}
	return json;
}

static void add_cells(struct table *table, const json_t *shift)
{
	cell_number(table, shift, "index", 0);
	cell_text(table, shift, "time");
	table_add(table, "%.6g", json_get_measure(shift, "before"));
	table_add(table, "%.6g", json_get_measure(shift, "after"));
	cell_text(table, shift, "kind");
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	static const char *const headings[] = {
		">INDEX", "TIME", ">BEFORE", ">AFTER", "KIND", NULL
	};
	AUTO_CLEAR(row_list) struct row_list rows = {};
	bool is_json = false;
	int err =
		command_parse(&usage, (struct setting_group[]){ { settings, &is_json }, {} }, 1, 1, argc, argv, line, error) ?:
			read_rows(line->arguments.items[0], &rows, error);

	if (err)
		return err;

	AUTO(json) json_t *shifts = find_shifts(&rows);
	if (is_json)
		command_print_json(shifts);
	else if (json_array_size(shifts))
		print_rows(shifts, headings, add_cells);
	else
		log_info("no shifts in %zu points", rows.count);
	return EXIT_OK;
}

COMMAND("shifts", GROUP_ASKING, "find level shifts in any time series", run);
