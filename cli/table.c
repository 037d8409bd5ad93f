#include "cli/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

struct column {
	size_t width;
	bool to_right;
};

struct table {
	LIST(struct column) columns;
	LIST(char *) cells;
};

struct table *table_new(const char *const *headings)
{
	struct table *table = xcalloc(1, sizeof(*table));

	for (size_t i = 0; headings[i]; i++)
		LIST_ADD(&table->columns)->to_right = *headings[i] == '>';
	for (size_t i = 0; headings[i]; i++)
		table_add(table, "%s", headings[i] + (*headings[i] == '>'));
	return table;
}

void table_free(struct table *table)
{
	LIST_EACH(cell, &table->cells)
		free(*cell);
	free(table->cells.items);
	free(table->columns.items);
	free(table);
}

static size_t characters(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

void table_add(struct table *table, const char *format, ...)
{
	struct column *column = &table->columns.items[table->cells.count % table->columns.count];
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	char *cell = text_printable(text, false);
	column->width = MAX(column->width, characters(cell));
	*LIST_ADD(&table->cells) = cell;
}

void table_add_percent(struct table *table, double fraction)
{
	double percent = 100 * fraction;
	int decimals = 2;

	for (double size = fabs(percent); size > 0 && size < 1 && decimals < 5; size *= 10)
		decimals++;
	if (isfinite(percent))
		table_add(table, "%.*f%%", decimals, percent);
	else
		table_add(table, "-");
}

void table_write(const struct table *table, FILE *stream)
{
	for (size_t i = 0; i < table->cells.count; i++) {
		const struct column *column = &table->columns.items[i % table->columns.count];
		const char *cell = table->cells.items[i];
		int padding = (int)(column->width - characters(cell));
		bool is_last = (i + 1) % table->columns.count == 0;

		fprintf(stream, "%*s%s", column->to_right ? padding : 0, "", cell);
		fprintf(stream, "%*s%s", column->to_right || is_last ? 0 : padding, "",
			is_last ? "\n" : "  ");
	}
}

void table_print(const struct table *table)
{
	table_write(table, stdout);
}
