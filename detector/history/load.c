#include "detector/history/load.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "detector/history/warm_up.h"

/* Totals that are less than this far apart are read in one scan. */
#define SCAN_GAP_GRAINS 8

struct loaded {
	struct history history;
	struct store *store;
	const struct calendar *calendar;
	struct totals panel;
	uint32_t *host_cells; /* for each total of the panel, or NO_COLUMN */
	struct function_list functions;
	/*
	 * What is being poured, for each function; NULL for nothing. Rounding to floats only at the
	 * end keeps the store's order of delivery, and its way of splitting cells, out of the
	 * result.
	 */
	LIST(double *) sums;
	int panel_err;
	struct error panel_error;
};

struct spout {
	uint32_t part, column;
	double samples_per_ns;
};

/* A scan of the store that adds each total's sums, as samples, to its column. */
struct pour {
	struct loaded *loaded;
	enum sums_resolution resolution;
	struct totals *totals;
	const uint32_t *columns; /* for each total, or NO_COLUMN */
	size_t column_count;
	bool adds_functions;	   /* to the history, which otherwise says which are wanted */
	double *poured;		   /* the samples in each column; may be NULL */
	LIST(struct spout) spouts; /* of the present batch */
};

static void pour_cells(void *context, const struct cell *parts, size_t count)
{
	struct pour *pour = context;

	pour->spouts.count = 0;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t at = totals_find_part(pour->totals, &pour->loaded->calendar->scope,
					       &parts[i]);

		if (at == IDMAP_NONE || pour->columns[at] == NO_COLUMN)
			continue;
		const struct total *total = &pour->totals->items[at];
		struct spout spout = { i, pour->columns[at],
				       total->samples / total->cpu_s / NS_PER_S };
		*LIST_ADD(&pour->spouts) = spout;
		if (pour->poured)
			pour->poured[spout.column] += (double)parts[i].cpu_ns *
						      spout.samples_per_ns;
	}
}

static double *sums_for(struct pour *pour, uint64_t id)
{
	struct loaded *loaded = pour->loaded;
	struct history *history = &loaded->history;
	uint32_t next = (uint32_t)history->functions.count;
	uint32_t at = pour->adds_functions ? idmap_add(&history->function_index, id, next) :
					     idmap_get(&history->function_index, id);

	if (at == IDMAP_NONE)
		return NULL;
	if (at == next) {
		LIST_ADD(&history->functions)->id = id;
		LIST_ADD(&loaded->sums);
	}
	if (!loaded->sums.items[at])
		loaded->sums.items[at] = xcalloc(2 * pour->column_count, sizeof(double));
	return loaded->sums.items[at];
}

static void pour_function(void *context, uint64_t id, const uint64_t *inclusive_ns,
			  const uint64_t *self_ns)
{
	struct pour *pour = context;
	double *inclusive = pour->spouts.count ? sums_for(pour, id) : NULL;

	if (!inclusive)
		return;
	double *self = inclusive + pour->column_count;
	LIST_EACH(spout, &pour->spouts) {
		inclusive[spout->column] += (double)(int64_t)inclusive_ns[spout->part] *
					    spout->samples_per_ns;
		self[spout->column] += (double)(int64_t)self_ns[spout->part] *
				       spout->samples_per_ns;
	}
}

/* Moves one function's sums into zeroed floats. */
static void take_sums(struct loaded *loaded, size_t function, size_t column_count, float *out)
{
	AUTO_FREE double *sums = MOVE(loaded->sums.items[function]);

	for (size_t i = 0; sums && i < 2 * column_count; i++)
		out[i] = (float)sums[i];
}

static int pour_all(struct pour *pour, struct error *error)
{
	const struct cell_scope *scope = &pour->loaded->calendar->scope;
	struct sums_visitor visitor = { pour_cells, pour_function, pour };
	struct sums_query query = { pour->resolution, scope->service };
	int err = 0;

	for (size_t i = 0; i < pour->totals->count && !err; i++) {
		int64_t time = pour->totals->items[i].time;

		if (pour->columns[i] == NO_COLUMN)
			continue;
		if (query.to && time > query.to + SCAN_GAP_GRAINS * scope->grain_s) {
			err = store_scan_sums(pour->loaded->store, &query, &visitor, error);
			query.to = 0;
		}
		query.from = query.to ? query.from : time;
		query.to = time + scope->grain_s;
	}
	if (!err && query.to)
		err = store_scan_sums(pour->loaded->store, &query, &visitor, error);
	free(pour->spouts.items);
	return err;
}

static void cell_add(struct history_cell *cell, const struct total *total)
{
	cell->start = cell->samples ? MIN(cell->start, total->start) : total->start;
	cell->end = MAX(cell->end, total->end);
	cell->samples += total->samples;
	cell->cpu_s += total->cpu_s;
	cell->host_seconds += total->host_seconds;
	cell->truncated += total->samples * total->truncated_s / total->cpu_s;
	cell->unnamed += total->samples * total->unnamed_s / total->cpu_s;
}

/* Where each total goes: a fleet's into its cell, or else its warm panel hosts' do. */
struct layout {
	struct totals fleet;
	bool *fleet_marks, *panel_marks;
	uint32_t *fleet_columns, *panel_columns;
};

static void layout_clear(struct layout *layout)
{
	totals_clear(&layout->fleet);
	free(layout->fleet_marks);
	free(layout->panel_marks);
	free(layout->fleet_columns);
	free(layout->panel_columns);
}

static uint32_t *new_columns(size_t count)
{
	uint32_t *columns = xreallocarray(NULL, count, sizeof(*columns));

	for (size_t i = 0; i < count; i++)
		columns[i] = NO_COLUMN;
	return columns;
}

static void add_cell(struct loaded *loaded, struct layout *layout, size_t position)
{
	struct history *history = &loaded->history;
	const struct total *whole = &layout->fleet.items[position];
	struct history_cell cell = { whole->time, .release = whole->release };
	uint32_t number = (uint32_t)history->cells.count;

	if (!layout->fleet_marks[position]) {
		cell_add(&cell, whole);
		layout->fleet_columns[position] = number;
	}
	for (size_t i = totals_since(&loaded->panel, whole->time);
	     i < loaded->panel.count && loaded->panel.items[i].time == whole->time; i++) {
		const struct total *part = &loaded->panel.items[i];

		/* With age, a host's grains may have been merged into one that fits no cell. */
		if (part->release != whole->release || layout->panel_marks[i] ||
		    part->end > whole->end)
			continue;
		loaded->host_cells[i] = (uint32_t)history->host_cells.count;
		*LIST_ADD(&history->host_cells) = (struct host_cell){ part->host, number,
								      part->samples, part->cpu_s,
								      part->host_seconds };
		if (layout->fleet_marks[position]) {
			cell_add(&cell, part);
			layout->panel_columns[i] = number;
		}
	}
	if (cell.samples)
		*LIST_ADD(&history->cells) = cell;
}

static int lay_out(struct loaded *loaded, int64_t warm_up_s, struct layout *layout,
		   struct error *error)
{
	struct history *history = &loaded->history;
	const struct cell_scope *scope = &loaded->calendar->scope;
	int64_t from = timestamp_floor(history->from - warm_up_s, scope->grain_s) - scope->grain_s;
	int err = totals_read(loaded->store, scope, SUMS_BY_GRAIN, from, history->to,
			      &layout->fleet, error);

	if (!err)
		err = totals_read(loaded->store, scope, SUMS_BY_HOST, from, history->to,
				  &loaded->panel, error);
	if (err)
		return err;
	layout->fleet_marks = xcalloc(layout->fleet.count, sizeof(bool));
	layout->panel_marks = xcalloc(loaded->panel.count, sizeof(bool));
	layout->fleet_columns = new_columns(layout->fleet.count);
	layout->panel_columns = new_columns(loaded->panel.count);
	loaded->host_cells = new_columns(loaded->panel.count);
	history->host_count = strtab_count(&loaded->panel.hosts);

	warm_up_mark(loaded->calendar, warm_up_s, &loaded->panel, layout->panel_marks,
		     &layout->fleet, layout->fleet_marks);
	for (size_t i = totals_since(&layout->fleet, history->from); i < layout->fleet.count; i++)
		add_cell(loaded, layout, i);
	return 0;
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct history_function *)a)->id,
		       ((const struct history_function *)b)->id);
}

static int read_history(struct loaded *loaded, int64_t warm_up_s, struct error *error)
{
	struct history *history = &loaded->history;
	AUTO_CLEAR(layout) struct layout layout = {};
	int err = lay_out(loaded, warm_up_s, &layout, error);

	if (!err)
		err = pour_all(&(struct pour){ loaded, SUMS_BY_GRAIN, &layout.fleet,
					       layout.fleet_columns, history->cells.count, true },
			       error);
	if (!err)
		err = pour_all(&(struct pour){ loaded, SUMS_BY_HOST, &loaded->panel,
					       layout.panel_columns, history->cells.count, true },
			       error);
	for (size_t f = 0; f < history->functions.count; f++) {
		history->functions.items[f].counts = xcalloc(2 * history->cells.count,
							     sizeof(float));
		take_sums(loaded, f, history->cells.count, history->functions.items[f].counts);
	}

	/* So that no result depends on the order in which the store happens to deliver. */
	mem_sort(history->functions.items, history->functions.count,
		 sizeof(struct history_function), compare_functions);
	idmap_clear(&history->function_index);
	for (uint32_t f = 0; f < history->functions.count; f++)
		idmap_add(&history->function_index, history->functions.items[f].id, f);
	return err;
}

int loaded_new(struct store *store, const struct calendar *calendar, int64_t from, int64_t to,
	       int64_t warm_up_s, struct loaded **out, struct error *error)
{
	AUTO(loaded) struct loaded *loaded = xcalloc(1, sizeof(*loaded));
	int64_t grain_s = calendar->scope.grain_s;
	int err = store_begin_snapshot(store, error);

	if (err)
		return err;
	loaded->history = (struct history){ grain_s, timestamp_floor(from, grain_s), to };
	loaded->store = store;
	loaded->calendar = calendar;
	err = read_history(loaded, warm_up_s, error);
	store_end_snapshot(store);
	if (!err)
		*out = MOVE(loaded);
	return err;
}

void loaded_free(struct loaded *loaded)
{
	struct history *history = &loaded->history;

	LIST_EACH(function, &history->functions)
		free(function->counts);
	free(history->functions.items);
	free(history->cells.items);
	free(history->host_cells.items);
	idmap_clear(&history->function_index);
	totals_clear(&loaded->panel);
	free(loaded->host_cells);
	free(loaded->sums.items);
	function_list_clear(&loaded->functions);
	free(loaded);
}

const struct history *loaded_history(const struct loaded *loaded)
{
	return &loaded->history;
}

/* Windows may have arrived since the totals were read, so each column is scaled back to them. */
static void read_panel(void *context, const uint32_t *columns, size_t column_count, float *out)
{
	struct loaded *loaded = context;
	AUTO_FREE uint32_t *by_total = new_columns(loaded->panel.count);
	AUTO_FREE double *poured = xcalloc(column_count, sizeof(*poured));
	AUTO_FREE double *expected = xcalloc(column_count, sizeof(*expected));

	for (size_t i = 0; i < loaded->panel.count; i++) {
		by_total[i] = loaded->host_cells[i] == NO_COLUMN ? NO_COLUMN :
								   columns[loaded->host_cells[i]];
		if (by_total[i] != NO_COLUMN)
			expected[by_total[i]] += loaded->panel.items[i].samples;
	}
	if (!loaded->panel_err)
		loaded->panel_err = pour_all(&(struct pour){ loaded, SUMS_BY_HOST, &loaded->panel,
							     by_total, column_count, false,
							     poured },
					     &loaded->panel_error);
	for (size_t f = 0; f < loaded->history.functions.count; f++)
		take_sums(loaded, f, column_count, out + 2 * f * column_count);
	for (size_t row = 0; row < 2 * loaded->history.functions.count; row++)
		for (size_t column = 0; column < column_count; column++)
			out[row * column_count + column] *=
				poured[column] ? (float)(expected[column] / poured[column]) : 0;
}

struct panel_reader loaded_panel(struct loaded *loaded)
{
	return (struct panel_reader){ read_panel, loaded };
}

int loaded_check(const struct loaded *loaded, struct error *error)
{
	return loaded->panel_err ?
		       error_set(error, loaded->panel_err, "%s", loaded->panel_error.text) :
		       0;
}

int loaded_functions(struct loaded *loaded, const struct function **out, struct error *error)
{
	size_t count = loaded->history.functions.count;

	if (loaded->functions.count != count) {
		AUTO_FREE uint64_t *ids = xcalloc(count, sizeof(*ids));

		for (size_t f = 0; f < count; f++)
			ids[f] = loaded->history.functions.items[f].id;
		loaded->functions.count = 0;
		int err = store_get_functions(loaded->store, ids, count, &loaded->functions, error);
		if (err)
			return err;
	}
	*out = loaded->functions.items;
	return 0;
}
