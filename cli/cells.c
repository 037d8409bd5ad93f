#include "cli/cells.h"

#include <math.h>

#include "profile/symbols/build_id.h"

void cell_text(struct table *table, const json_t *row, const char *key)
{
	const char *text = json_get_text(row, key);

	table_add(table, "%s", text && *text ? text : "-");
}

void cell_percent(struct table *table, const json_t *row, const char *key)
{
	table_add_percent(table, json_get_measure(row, key));
}

void cell_number(struct table *table, const json_t *row, const char *key, int decimals)
{
	double value = json_get_measure(row, key);

	if (isfinite(value))
		table_add(table, "%.*f", decimals, value);
	else
		table_add(table, "-");
}

void cell_function(struct table *table, const json_t *row)
{
	const char *variant = json_get_text(row, "variant");

	/* An unnamed function's variant is its build id, and its name says enough. */
	if (variant && !build_id_is_valid(variant))
		table_add(table, "%s  %s", json_get_text(row, "function") ?: "-", variant);
	else
		cell_text(table, row, "function");
}

void print_rows(const json_t *rows, const char *const *headings,
		void (*add_cells)(struct table *table, const json_t *row))
{
	AUTO(table) struct table *table = table_new(headings);

	for (size_t i = 0; i < json_array_size(rows); i++)
		add_cells(table, json_array_get(rows, i));
	if (json_array_size(rows))
		table_print(table);
}
